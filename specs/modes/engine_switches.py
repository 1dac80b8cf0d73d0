"""The functions that report the engine's own switches."""

from __future__ import annotations

from conformance import Torch, claim, expect


@claim("multithreading.flag", docs="torch.autograd.is_multithreading_enabled")
def the_flag_follows_the_switch(torch: Torch) -> None:
    """is_multithreading_enabled() reports what set_multithreading_enabled() has set."""
    autograd = torch.autograd
    with autograd.set_multithreading_enabled(True):
        with autograd.set_multithreading_enabled(False):
            expect(autograd.is_multithreading_enabled(), False)
        expect(autograd.is_multithreading_enabled(), True)


@claim("views.replay-flag", docs="torch.autograd.is_view_replay_enabled")
def the_flag_says_whether_views_are_replayed(torch: Torch) -> None:
    """is_view_replay_enabled() is True only while the replay of views is switched on."""
    autograd = torch.autograd
    expect(autograd.is_view_replay_enabled(), False)
    with autograd._force_original_view_tracking(True):
        expect(autograd.is_view_replay_enabled(), True)
    expect(autograd.is_view_replay_enabled(), False)
