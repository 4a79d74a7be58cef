"""The examples in the docs, Python and shell alike, run in order and give what is shown."""

import doctest
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import STREAMNB

ROOT = Path(__file__).parent.parent
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
COMMAND = re.compile(r"^\$ streamnb (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@pytest.mark.parametrize("name", ["README.md", "docs/library.md", "docs/evaluate.md"])
def test_the_examples(name, tmp_path, monkeypatch):
    page = (ROOT / name).read_text(encoding="utf-8")
    blocks, names = re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL), {}
    assert {language for language, _ in blocks} >= {"pycon", "console"}
    monkeypatch.chdir(tmp_path)
    for language, block in blocks:
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, name, name, 0)
            assert doctest.DocTestRunner(optionflags=OPTIONS).run(examples, clear_globs=False).failed == 0
            names = examples.globs
        for line, shown in COMMAND.findall(block):
            printed = subprocess.check_output(f"{shlex.join(STREAMNB)} {line}\n", shell=True, text=True)
            assert doctest.OutputChecker().check_output(shown, printed, OPTIONS), printed


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in headings], page.name
