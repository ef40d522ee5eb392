"""The C++ pages quote the examples, which the C++ tests run."""

import re

import pytest

from support import ROOT


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("page", ["cpp.md", "kernels.md", "kernel_tutorial.md"])
def test_each_snippet_is_from_an_example(page):
    examples = "".join(squeezed(path.read_text()) for path in ROOT.glob("examples/**/*.?pp"))
    snippets = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert snippets
    assert [snippet for snippet in snippets if squeezed(snippet) not in examples] == []
