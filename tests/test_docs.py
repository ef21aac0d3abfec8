"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import inspect
import re
import shlex
import shutil
from collections import Counter

import pytest
import typer

import jitai_dash
from jitai_dash.cli import app
from jitai_dash.cli.analyses import command
from jitai_dash.core.analysis import AnalysisKeys
from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.spec import SECTIONS
from tests.support import ROOT, run

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
MANUAL = "\n".join(page.read_text() for page in PAGES)


def examples(page):
    """Blocks marked python or sh run. Unmarked ones, and bash, only show a form."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(group, prefix=""):
    for name, each in group.commands.items():
        if hasattr(each, "commands"):
            yield from commands(each, f"{name} ")
        else:
            yield prefix + name, each


COMMANDS = dict(commands(typer.main.get_command(app)))
COMMANDS |= {name.replace("_", "-"): command(name) for name in ANALYSES}


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data", ignore=shutil.ignore_patterns("*.duckdb*"))
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)
            assert run("data/studies.duckdb", *words[words.index("jitai-dash") + 1 :])


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    assert f"`{name}`" in (ROOT / "docs/commands.md").read_text()
    flags = [[*each.opts, *each.secondary_opts] for each in COMMANDS[name].params]
    for spellings in filter(lambda opts: opts[0].startswith("-"), flags):
        assert any(re.search(rf"(?<![\w-]){flag}(?![\w-])", MANUAL) for flag in spellings), (
            spellings
        )


@pytest.mark.parametrize("section", SECTIONS)
def test_every_key_of_the_study_file_is_documented(section):
    text = (
        ROOT / "docs" / ("health.md" if section == "monitoring" else "study-file.md")
    ).read_text()
    assert [key for key in SECTIONS[section].model_fields if f"`{key}`" not in text] == []


@pytest.mark.parametrize("name", jitai_dash.__all__)
def test_every_public_name_exists_and_is_documented(name):
    assert getattr(jitai_dash, name).__name__ == name
    assert f"`{name}`" in (ROOT / "docs/python.md").read_text()


def public_calls():
    for name in jitai_dash.__all__:
        if inspect.isfunction(found := getattr(jitai_dash, name)):
            yield found
    for kind in (
        jitai_dash.Study,
        jitai_dash.Store,
        jitai_dash.ActorCritic,
        jitai_dash.PosteriorSampler,
    ):
        yield from (
            call for name, call in inspect.getmembers(kind, inspect.isroutine) if name[0] != "_"
        )


@pytest.mark.parametrize("call", list(public_calls()), ids=lambda call: call.__qualname__)
def test_every_public_call_describes_its_parameters(call):
    described = inspect.getdoc(call)
    names = inspect.signature(call).parameters.keys() - {"self", "name", "by"}  # Store says these
    assert described
    if len(names) > 2:
        assert [name for name in names if not re.search(rf"\b{name}[,:]", described)] == []
        assert ">>>" in described


def test_calls_that_share_keywords_list_the_same_ones():
    def keywords(call):
        return inspect.signature(call).parameters.keys() - {"self"}

    study = jitai_dash.Study
    assert keywords(study.account) == keywords(study.effects)
    assert keywords(study.account) == {"analysis", *AnalysisKeys.model_fields}
    assert keywords(study.policy_history) == keywords(study.what_if) < keywords(study.policy)
    with pytest.raises(TypeError, match="penality"):
        study.policy_history(None, penality=1)


def test_no_class_name_is_defined_twice():
    sources = "".join(path.read_text() for path in (ROOT / "jitai_dash").rglob("*.py"))
    names = Counter(re.findall(r"^class (\w+)", sources, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_pages_that_the_code_names_exist():
    folders = [ROOT / name for name in ("jitai_dash", "benchmarks", "tests")]
    code = "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))
    named = set(re.findall(r"docs/[\w-]+\.md", code))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
