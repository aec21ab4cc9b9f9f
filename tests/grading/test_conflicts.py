import pytest

from harness.grading.conflicts import conflict, unstated


@pytest.mark.parametrize(
    ("claim", "same", "other"),
    [
        ("The lease runs for two years.", "You are bound for 24 months.", "The lease runs for two months."),
        ("Take 250 mg with food.", "Have 0.25 g at a meal.", "Take 250 mcg with food."),
        ("The desk opens at 8 am.", "It is staffed 8-4.", "The desk opens at 8 pm."),
        ("It was signed on 3 May 2019.", "They signed in 2019.", "It was signed on 5 May 2019."),
        ("Set the flag --force first.", "Pass --force.", "Set the flag --dry-run first."),
        ("Set the flag --force first.", "It then needs IPv6.", "Set the flag --quiet first."),
        ("Rest for one month.", "Rest for a month.", "Rest for a year."),
        ("It takes two further months.", "It takes 2 months.", "Allow six more months."),
        ("It clears in 5 business days.", "It clears in five days.", "It clears in five weeks."),
        ("The depot is in Leeds now.", "Our Leeds depot is open.", "The depot is in Derby now."),
        (
            "A parcel may weigh 5 kg, and a pallet may hold 400 kg.",
            "Up to 400 kg a pallet and 5 kg a parcel.",
            "A parcel may weigh 400 kg, and a pallet may hold 5 kg.",
        ),
    ],
)
def test_only_another_detail_in_the_same_place_is_a_conflict(claim, same, other):
    assert conflict(claim, same) == ""
    assert " is a different " in conflict(claim, other)


def test_details_that_a_text_nowhere_has_are_listed():
    claim = "The pump from Odense moves 40 litres in 3 minutes."
    assert unstated(claim, "Made in Odense, it needs 180 seconds.") == ["40 litres"]
