from hypothesis import given
from hypothesis import strategies as st

from conformance.documents.sources import scope


@given(st.from_regex(scope.ABOUT_GRADIENTS, alphabet=st.characters(codec="ascii")))
def test_the_quick_search_for_stems_misses_no_text_about_gradients(text):
    assert any(stem in text.lower() for stem in scope.GRADIENT_STEMS)
