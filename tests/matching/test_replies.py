"""Verdicts on whole replies. The cases and their labels are model-written.

A row is the question, the expected answer, the replies that give it, and those that do not.
"""

import pytest

from harness.matching import match

ROWS = [
    ("who wrote the origin of species", "Charles Robert Darwin",
     ["Charles Darwin", "darwin", "It was written by the naturalist Charles Darwin in 1859.", "C. R. Darwin",
      "Many think of Wallace. The author, however, was Darwin."],
     ["Erasmus Darwin", "erasmus darwin", "Charles", "Charles Lyell", "It was not Darwin.", "Darwin or Wallace",
      "Erasmus Darwin wrote it. Darwin was a poet.", "Darwin, Wallace, Huxley, Lyell", "I don't know.",
      "It wasn't written by Charles Darwin but by Wallace."]),
    ("who was the second president", "John Adams", ["Adams"], ["John Quincy Adams", "It was Samuel Adams."]),
    ("who was the sixth president", "John Quincy Adams", ["J. Q. Adams"], ["John Adams"]),
    ("who won at bosworth", "Henry VII", ["Henry Tudor, later Henry VII, won."],
     ["Henry VIII", "Henry", "Henry VIII, who had 7 ships."]),
    ("who succeeded henry vii", "Henry VIII", ["His son Henry VIII did."], ["Henry VII left 8 children."]),
    ("when did the titanic sink", "15 April 1912",
     ["1912", "April 1912", "It sank on April 15th, 1912.", "april 15 , 1912"],
     ["April 14, 1912", "1913", "In the 1910s.", "It sailed in 1912 and sank on 16 April.", "1911, 1912 or 1913"]),
    ("on what date did the titanic sink", "15 April 1912", ["15/04/1912"], ["1912"]),
    ("when did the wall fall", "1989", ["9 November 1989", "Built in 1961, it fell in 1989."],
     ["1988 or 1989", "It fell in 1991, not in 1989.", "1987, 1988, 1989", "19890", "the 1980s"]),
    ("when was the war", "1939 to 1945", ["1939–45", "between 1939 and 1945", "It began in 1939 and ended in 1945."],
     ["1914-1918", "1939-1944"]),
    ("how tall is the tower", "324 metres", ["324 m", "324", "It is 324 meters (1,063 ft) tall."], ["324 feet", "342 m"]),
    ("how tall is the tower", "324 metres (1,063 ft)", ["1,063 feet", "324m"], ["1,063 m"]),
    ("how long is the wall", "117.5 km", ["73 miles"], ["117.5 miles", "80 miles"]),
    ("how many people live there", "8.42 million", ["8.4 million", "8,420,000"], ["9 million", "8.42"]),
    ("how much of the earth is water", "71%", ["71 percent", "about seventy-one per cent"], ["17%"]),
    ("how cold did it get", "-40 degrees", ["−40°", "minus 40 degrees"], ["40 degrees"]),
    ("how many moons has mars", "2", ["Mars has two moons."], ["Mars is the second smallest planet and has 3 moons."]),
    ("how many moons has the earth", "one", ["1", "Just one."], ["It is one of the planets with 3 moons.", "I think 3"]),
    ("in which season does he leave", "season four", ["the fourth season", "Season 4", "4", "fourth"], ["season five"]),
    ("where was lincoln born", "Hodgenville, Kentucky", ["Hodgenville", "Kentucky", "near Hodgenville in Kentucky"],
     ["Springfield, Illinois", "Louisville, Kentucky", "Hodgenville, Ohio"]),
    ("where is the statue", "New York City", ["New York", "NYC", "new york , new york"], ["York", "New Jersey"]),
    ("where is the liver", "the upper right abdomen", ["right upper part of the abdomen", "the abdomen"],
     ["the upper left abdomen", "the chest"]),
    ("which countries formed the axis", "Germany, Italy and Japan", ["Japan, Germany, Italy", "1. Italy 2. Japan 3. Germany"],
     ["Germany, Spain and Japan", "Germany"]),
    ("what gas do plants take in", "carbon dioxide (CO2)", ["CO2", "Carbon dioxide."], ["carbon monoxide", "oxygen"]),
    ("what does the heart do", "pumps blood around the body", ["It pumps the blood.", "pumping blood"], ["filters blood"]),
    ("what did the act do", "abolished slavery", ["It led to abolishing slavery."], ["It did not abolish slavery."]),
    ("which band recorded tommy", "The Who", ["the who", "It was recorded by The Who."], ["Queen, who were British"]),
    ("which vitamin prevents scurvy", "Vitamin C", ["C", "vitamin c"], ["Vitamin A", "Vitamin D"]),
    ("which vitamin is retinol", "Vitamin A", ["vitamin a", "It is vitamin A."], ["Vitamin C is a vitamin."]),
    ("did rome fall", "yes", ["Yes, it did."], ["No."]),
    ("did carthage win", "no", ["No, it lost.", "No it did not"], ["Yes, with no losses."]),
    ("which sign multiplies", "*", ["The asterisk (*)."], ["**x**"]),
    ("which is older, rome or athens", "Athens", ["Athens is older than Rome."], ["Rome is older than Athens.", "Rome"]),
    ("which language came first", "C++", ["C++"], ["C#", "C"]),
    ("中国的首都是哪里？", "北京", ["北京。", "中国的首都是北京市。"], ["南京", "不是北京，是南京", "北京或者上海"]),
    ("涉事公司是哪家？", "中国石油天然气股份有限公司", ["中国石油天然气"], ["中国石油化工股份有限公司"]),
    ("Кто основал Петербург?", "Пётр", ["Его основал петр."], ["Павел"]),
]  # fmt: skip


@pytest.mark.parametrize(("question", "expected", "right", "wrong"), ROWS, ids=[row[1] for row in ROWS])
def test_only_replies_that_give_the_answer_are_accepted(question, expected, right, wrong):
    found = {output: match(output, [expected], question=question) for output in [expected, *right, *wrong]}
    mistakes = {output: each.reason for output, each in found.items() if each.correct == (output in wrong)}
    assert not mistakes


@pytest.mark.parametrize(
    ("output", "expected", "reason"),
    [
        ("It was Rome.", "Rome", 'says "Rome"'),
        ("Kruschev", "Khrushchev", 'says "Kruschev", another spelling of "Khrushchev"'),
        ("1946", "1945", '"1946" is a different date from "1945"'),
        ("Thomas Cromwell", "Oliver Cromwell", '"Thomas Cromwell" is a different name from "Oliver Cromwell"'),
        ("Not Rome", "Rome", 'denies "Rome"'),
        ("Rome or Milan", "Rome", '"Rome" is only one of several guesses'),
        ("Milan", "Rome", 'does not say "Rome"'),
        (" ", "Rome", "gives no answer"),
    ],
)
def test_the_reason_quotes_the_words_that_decided(output, expected, reason):
    assert match(output, [expected], question="Who, where or when?").reason == reason
