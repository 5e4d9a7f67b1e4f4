import re

from hypothesis import given, settings
from hypothesis import strategies as st

from coursemine.sources.formats.regular import is_regular

PLAIN = st.text("ab ", max_size=70)
QUOTED = st.text('ab,"\n', max_size=70).map(lambda text: '"' + text.replace('"', '""') + '"')
CELL = r'(?:"(?:[^"]|"")*"|[^",\n]*)'


@settings(max_examples=300)
@given(
    st.lists(st.lists(PLAIN | QUOTED, min_size=3, max_size=3), min_size=1, max_size=5),
    st.integers(0, 1000),
    st.sampled_from(["", ",", '"', "\n", "a"]),
    st.integers(0, 1),
)
def test_a_block_is_regular_if_it_fits_the_grammar(rows, place, added, removed):
    whole = "\n".join(map(",".join, rows))
    place %= len(whole)
    text = whole[:place] + added + whole[place + removed :] + "\n"
    for quoted, cell in ((True, CELL), (False, r"[^,\n]*")):
        fits = re.fullmatch(rf"(?:{cell},{cell},{cell}\n)*", text)
        assert is_regular(text.encode(), ",", 3, quoted=quoted) == bool(fits)


@given(st.integers(0, 49_999), st.sampled_from(["a,b\n", "a,b,c,d\n", 'a,b",c\n']))
def test_one_odd_row_is_seen_anywhere_in_a_long_block(place, odd):
    rows = ['1,"two,\nlines",3\n'] * 50_000
    assert is_regular("".join(rows).encode(), ",", 3, quoted=True)
    rows[place] = odd
    assert not is_regular("".join(rows).encode(), ",", 3, quoted=True)
