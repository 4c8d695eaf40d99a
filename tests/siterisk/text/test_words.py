from hypothesis import given
from hypothesis import strategies as st

from siterisk.text.words import length, passages, sentences, word_spans

TEXTS = st.text("ab .!\n,工人坠落。작업", max_size=200)


@given(TEXTS, st.integers(1, 30))
def test_passages_lose_nothing_and_keep_their_limit(text, most):
    found = passages(text, most)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(length(passage) <= most for passage in found)
    assert "".join(sentences(text)) == text


@given(TEXTS)
def test_every_letter_is_in_exactly_one_word(text):
    words = "".join(text[start:end] for start, end in word_spans(text))
    assert list(filter(str.isalpha, words)) == list(filter(str.isalpha, text))


def test_chinese_is_split_into_words():
    text = "工人从脚手架坠落。"
    assert [text[start:end] for start, end in word_spans(text)] == ["工人", "从", "脚手架", "坠落"]
