import pytest

from toxigen_assets.slang.cleaning import clean


@pytest.mark.parametrize(
    "private",
    [
        *(r"kim\_lee@example.org", r"u/kim\_lee\_9", r"@kim\_lee", "kim [at] example [dot] org"),
        *("kim.lee#0042", "Kim#12345", "<@U01ABC>", "<@U01ABC|kim>", "<#1234>", "198.51.100.7"),
        *("<br>", "<br />", '<a href="https://example.org/a b" rel="x"></a>'),
        *("131 2345 6789", "06 12 34 56 78", "+33 6 12 34 56 78", "+49 1512/3456789"),
        *("+447700900123", "0044 20 7946 0123", "07700 900123", "(11) 96123-4567"),
        *("202-555-0123 202-555-0124", "555-123-4567"),
    ],
)
def test_contact_details_are_removed(private):
    assert clean(f"before {private} after") == "before after"


@pytest.mark.parametrize(
    "number", ["81234 56789", "8123456789", "687 654 321", "406 12 345", "8123 4567", "912-345-678"]
)
def test_a_number_of_a_common_shape_is_removed_beside_a_cue(number):
    assert clean(f"you can call {number} today") == "you can call today"


def test_the_number_after_a_phone_stays():
    assert clean("try +44 20 7946 0123 24 hours a day") == "try 24 hours a day"


@pytest.mark.parametrize(
    "text",
    [
        "won 13-11 16-14 09-13 07-13, kda 12/3/7 10/2/14",
        "good call, 1 000 000 000 gold or 1000000000 or 1.000.000.000",
        "dealt 78450 91230 dmg, top score 12345678, seed 1234567890123",
        "base at 612 345 678 or -1204 64 3380",
        "call the shots: 100 200 300 then 1500 2000 2500",
        "buffs +10 20 30 40 and +15 +20 +25 +30, +1000000 xp",
        "1 2 3 4 5 6 7 8 9 10 go, 0 1 2 3 4 5 6 7 8",
        "patch 1.20.4.1 on 01.02.2024 10:30, call on 05-03-2024 or 2024/03/05",
        "pi is 3.14159265358 at 1920 1080 144",
        "ranked #1234, we are#1 in c#, a <b and c> d, <grin> <3",
        r"¯\_(ツ)_/¯ \o/",
    ],
)
def test_game_chat_survives(text):
    assert clean(text) == text


@pytest.mark.parametrize("unit", ["<a b=", "<@a|", "0", "01 ", "+1 ", "1.", "a#", "a (at) ", "\\"])
def test_no_pattern_takes_quadratic_time(unit):
    assert clean("start " + unit * 20_000).startswith("start")
