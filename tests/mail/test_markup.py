import pytest

from streamnb.mail.markup import read_html


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one</p><P>two<Br/>three<td>four</td>five", "one two three four five"),
        ("vi<b>a</b><xyz>g</xyz><!-- <p> -->ra", "viagra"),
        ("<!DOCTYPE html><title>no</title><STYLE>p > a {}</STYLE><script>if (a<b) no()</script>yes", "yes"),
        ('<img alt="a > b" src=x>yes<a title=\'>\'>!</a><font face="a" x=">">!', "yes!!"),
        ("<font face=it's>yes</font>", "yes"),
        ("1 < 2 &amp; caf&eacute;&nbsp;&#65;&#x42; &lt;p&gt;", "1 < 2 & café AB <p>"),
        ('a<span style="color:red; display: none">decoy</span>b', "ab"),
        ("<!-->yes<!-- never closed", "yes"),
        pytest.param("&#" + "0" * 5000 + "65;&#" + "9" * 5000, "A\ufffd", id="long numbers"),
    ],
)
def test_visible_text(html, text):
    assert read_html(html)[0] == text


def test_links():
    html = """<A class=x HREF = "http://a/?x=1&amp;y=2&copy=3"><img data-src=no src=b.png><a href=' c '><a name=d>"""
    _, links = read_html(html + "<!-- <a href=no> --><a href=''>")
    assert list(links) == ["http://a/?x=1&y=2&copy=3", "b.png", "c"]


@pytest.mark.parametrize("piece", ["<div>", "<a ", "<!--", "<script>", '<a x="', "<b i=1><p>", "<div display:none "])
def test_a_megabyte_of_broken_markup(piece):
    text, links = read_html("seen" + piece * (1_000_000 // len(piece)))
    assert (text, list(links)) == ("seen", [])
