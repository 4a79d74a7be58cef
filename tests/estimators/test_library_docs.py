"""The examples in the docs, Python and shell alike, run in order and give what is shown."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from tests.support import command

OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("name", ["library.md", "evaluate.md"])
def test_the_examples(name, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")
    blocks, names = re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL), {}
    assert {language for language, _ in blocks} == {"pycon", "console"}
    monkeypatch.chdir(tmp_path)
    for language, block in blocks:
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, name, name, 0)
            assert doctest.DocTestRunner(optionflags=OPTIONS).run(examples, clear_globs=False).failed == 0
            names = examples.globs
        for line, shown in re.findall(r"^\$ streamnb (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            printed = command(*shlex.split(line)).stdout.decode()
            assert doctest.OutputChecker().check_output(shown, printed, OPTIONS), printed
