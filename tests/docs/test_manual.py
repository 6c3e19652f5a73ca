import ast
import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import hpcnet
from hpcnet.cli.main import main
from tests.docs.pages import NOT_RUN, PAGES, ROOT, RUN, blocks

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.parametrize("name", RUN)
def test_the_examples_run_and_print_what_the_page_says(name, tmp_path, monkeypatch):
    RUN[name](tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    found = blocks(ROOT / "docs" / name)
    assert found
    printed, python = "", []
    for language, code in found:
        if language == "text":
            assert set(code.splitlines()) <= set(printed.splitlines())
        elif language == "sh":
            printed = output_of("bash", "-e", "-c", NOT_RUN.sub("", code))
        elif name == "api.md":  # its blocks go on from one another
            python.append(code)
        else:
            printed = output_of(sys.executable, "-c", code)
    output_of(sys.executable, "-c", "\n".join(python))


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    return done.stdout


@each_page
def test_commands_and_calls_use_options_that_exist(page):
    for language, code in blocks(page):
        if language == "sh":
            for line in re.findall(r"(?:^|[ /])hpcnet (.*)", code.replace("\\\n", ""), re.M):
                check_command(shlex.split(line, comments=True))
        elif language == "python":
            for call in ast.walk(ast.parse(code)):
                if isinstance(call, ast.Call) and re.fullmatch(r"hpcnet\.\w+", ast.unparse(call.func)):
                    named = {keyword.arg: None for keyword in call.keywords}
                    inspect.signature(getattr(hpcnet, call.func.attr)).bind(*call.args, **named)


def check_command(words):
    if "--" in words:
        check_command(words[words.index("--") + 1 :])
    if words[0] != "--help":
        command = main.get_command(None, words[0])
        command.make_parser(click.Context(command)).parse_args(words[1:])


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                path
            )


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
