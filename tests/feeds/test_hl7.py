import random

import hl7 as reference
import pytest

from streams.feeds import hl7
from tests.feeds.messages import ABP_MEAN, causes, obx, only, oru, pressure, read


def random_message(rng, delimiters):
    field, component, repeat, escape, sub = delimiters
    pieces = ["a", "Z9", "x y", "é", ".", *(f"{escape}{c}{escape}" for c in [*"FSTRE", "X41"])]

    def joined(separator, part, most):
        return separator.join(part() for _ in range(rng.randint(1, most)))

    def one_component():
        return joined(sub, lambda: "".join(rng.choices(pieces, k=rng.randint(0, 3))), 2)

    def one_field():
        return joined(repeat, lambda: joined(component, one_component, 4), 2)

    body = [f"Z{n:02}{field}{joined(field, one_field, 6)}" for n in range(rng.randint(1, 4))]
    return "\r".join([f"MSH{delimiters}{field}{one_field()}", *body])


@pytest.mark.parametrize("delimiters", ["|^~\\&", "#@!$%", "^|&~\\"])
def test_every_value_of_random_messages_agrees_with_the_hl7_package(delimiters):
    rng, compared = random.Random(1), 0
    for _ in range(60):
        text = random_message(rng, delimiters)
        theirs, ours = reference.parse(text), [hl7.fields(s) for s in hl7.segments(text)]
        assert len(ours) == len(theirs)
        for fields, segment in zip(ours, theirs, strict=True):
            for number in range(3 if fields[0] == "MSH" else 1, len(segment)):
                for r, repeat in enumerate(fields[number].split("~"), 1):
                    for c, value in enumerate(hl7.components(repeat)[: repeat.count("^") + 1], 1):
                        assert value == theirs.extract_field(fields[0], 1, number, r, c, 1)
                        compared += 1
    assert compared > 1000


@pytest.mark.parametrize("ending", ["\r", "\n", "\r\n", "\r\r", "\n\n", "\r\n\r\n"])
@pytest.mark.parametrize(("before", "after"), [("", ""), ("\x0b", "\x1c\r"), ("\ufeff", "\r\n")])
def test_segment_endings_and_framing_make_no_difference(ending, before, after):
    assert only(before + pressure(0).replace("\r", ending) + after) == only(pressure(0))


def test_a_line_feed_beside_carriage_returns_is_data_and_is_reported_if_it_hides_a_segment():
    assert only(oru("NTE|||two\nlines", obx(ABP_MEAN, 70))).map == 70
    mixed = read(oru(obx(ABP_MEAN, 70), f"NTE|||note\n{obx(ABP_MEAN, 20)}"))
    assert ([event.map for event in mixed.events], causes(mixed)) == ([70], ["malformed"])


def test_a_fifth_encoding_character_is_accepted():
    assert only(pressure(0).replace("^~\\&", "^~\\&#")).map == 70


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        ("a\\S\\b", "a^b"),
        ("a\\X0D0A\\b", "a\r\nb"),
        ("C:\\temp\\F\\x", "C:\\temp|x"),
        ("lone\\", "lone\\"),
        ("\\E\\F\\E\\", "\\F\\"),
        ('""', ""),
    ],
)
def test_escapes_lone_backslashes_and_null(escaped, text):
    assert hl7.text(escaped) == text


def test_escaping_any_text_can_be_undone():
    text = "a|^~\\&\r\n\x1cb"
    assert hl7.first(hl7.escape(text)) == text
