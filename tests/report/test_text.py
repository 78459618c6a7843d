import pytest

from report.text import ShortNames, estimate, to_place

QUESTION = "Q7. Which of these have you bought? - "


def test_long_names_lose_the_words_that_they_share():
    names = [f"{QUESTION}{brand} (past year)" for brand in ("Glenlivet", "Glenfiddich")]
    short = ShortNames([*names, "None"])
    assert list(map(short, [*names, "None"])) == ["…Glenlivet…", "…Glenfiddich…", "None"]
    assert short.within(f"rho[{names[0]}, None]") == "rho[…Glenlivet…, None]"


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (QUESTION + "Mineralwasser {} Kohlensäure", ["mit", "ohne"]),
        (QUESTION + "Alkoholfreies {} aus der Flasche", ["Bier", "Radler"]),
        ("How satisfied are you with the {} of our delivery service?", ["speed", "price"]),
        ("Highest level of education[T.{} school certificate]", ["Lower", "Upper"]),
    ],
)
def test_the_word_that_differs_is_kept_beside_unlike_names(pattern, words):
    names = [pattern.format(word) for word in words]
    short = ShortNames([*names, QUESTION + "Kaffee"])
    for name, word in zip(names, words, strict=True):
        assert word in short(name)
        assert len(short(name)) <= 40


def test_shortened_names_stay_distinct():
    names = [f"{'a' * 40}{number}{'z' * 40}" for number in range(12)]
    shortened = list(map(ShortNames(names), names))
    assert len(set(shortened)) == 12
    assert max(map(len, shortened)) <= 28


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((0.4321, 0.2801, 0.6012), "0.43 (95% interval 0.28 to 0.60)"),
        ((12345.678, 11000.1, 13999.9), "12,346 (95% interval 11,000 to 14,000)"),
        (
            (1000.00012, 1000.0001, 1000.0003),
            "1,000.00012 (95% interval 1,000.00010 to 1,000.00030)",
        ),
        (
            (1e9 + 2.4, 1e9 - 1, 1e9 + 7),
            "1,000,000,002.4 (95% interval 999,999,999.0 to 1,000,000,007.0)",
        ),
        ((4.321e-12, 2.8e-12, 6.1e-12), "4.3e-12 (95% interval 2.8e-12 to 6.1e-12)"),
        ((-0.001, -0.3, 0.3), "0.00 (95% interval -0.30 to 0.30)"),
    ],
)
def test_estimates_have_the_digits_that_their_interval_supports(numbers, expected):
    assert estimate(*numbers) == expected


def test_what_is_not_a_number_is_a_dash():
    assert to_place(float("nan"), -2) == to_place(float("inf"), -2) == "–"
