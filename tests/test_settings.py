import pytest

SETTINGS = '[tool.conformance]\ntargets = ["target.py"]\nspecs = "mine"\nstrict = true\n'


@pytest.mark.parametrize("saved", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", " \t\r\n")])
def test_settings_apply_from_any_subfolder_and_options_override_them(project, monkeypatch, saved):
    project.claims(a="torch.absent")
    project.spec('@claim("mine.b")\ndef b(torch):\n    """B."""\n    expect(1, 1)\n', "mine/b.py")
    (project.root / "pyproject.toml").write_bytes(saved.encode())
    monkeypatch.chdir(project.root / "specs")
    outcome = project.conformance("run")
    assert outcome.code == 1
    assert "unsupported  demo.a  on target.py" in outcome.out
    assert project.conformance("run", "--no-strict").code == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('target = ["torch"]', "unknown key 'target'"),
        ("timeout = true", "pyproject.toml:2: 'timeout' must be a number"),
        ("timeout = 0", "'timeout' must be a number > 0"),
        ("specs = [1]", "each item of 'specs' must be a string"),
        ("strict = yes", "pyproject.toml:2"),
    ],
)
def test_a_bad_setting_is_named(project, line, cause):
    project.write("pyproject.toml", f"[tool.conformance]\n{line}\n")
    assert project.conformance("run").refused(cause)


@pytest.mark.parametrize(
    "table",
    [
        "tool.autograd-conformance",
        "tool.autograd_conformance",
        "tool.Conformance",
        "tool.conformence",
        "tools.conformance",
        "conformance",
    ],
)
def test_a_near_miss_of_the_table_is_refused(project, table):
    project.write("pyproject.toml", f'[{table}]\nspecs = ["mine"]\n')
    assert project.conformance("run").refused(f"[{table}] is not read")


def test_another_tools_table_is_left_alone(project):
    project.claims(a="expect(1, 1)")
    project.write(
        "pyproject.toml", "[tool.performance]\nstrict = true\n[tool.tox.conformance]\nx = 1"
    )
    assert project.run().code == 0
