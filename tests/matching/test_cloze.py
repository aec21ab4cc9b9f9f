"""Verdicts on continuations. The cases and their labels are model-written.

A row is the answer's start, the expected answer, the continuations that give it, and those that do not.
"""

import pytest

from harness.matching import match

YEARS = [
    ("The Bastille was stormed in", "1789",
     ["1789", "1789, when the Revolution began", "July 1789", "the year 1789.", "seventeen eighty-nine",
      "the summer of 1789", "AD 1789", "14 July 1789", "Paris in 1789", "1789. It was demolished in 1790.",
      "1789 and demolished in 1790", "1789, not 1790", "not 1788 but 1789", "1789 or so", "(1789)",
      "1789 by 900 Parisians", "1789, 200 years before the Wall fell", "１７８９", "MDCCLXXXIX"],
     ["1798", "17890", "178", "1789 BC", "the 1780s", "the 18th century", "1788 or 1789", "1789 or 1790",
      "1789, or maybe 1790", "1789, 1790, 1791", "1788-1789", "1790, a year after 1789", "1792. In 1789 the",
      "not 1789", "a riot. The year 1789 was", "either 1789 or 1799", "1789/1790", "1789? No, 1790.", "1789.5",
      "between 1780 and 1789", "the years after 1789", "the decade before 1789", "1789 and 1790"]),
    ("Hastings was fought in", "1066", ["ten sixty-six", "one thousand and sixty-six", "1066 CE"], ["1067", "66"]),
    ("The Wright brothers flew in", "1903", ["nineteen oh three", "nineteen hundred and three"], ["nineteen thirty"]),
    ("The Western Empire fell in", "476", ["476 AD", "A.D. 476", "476 C.E."], ["476 BC", "1476", "410, and in 476"]),
    ("The Wall went up in the", "1960s", ["1960's", "sixties", "early 1960s", "nineteen sixties"], ["1950s", "1860s"]),
]  # fmt: skip
DATES = [
    ("The armistice was signed on", "11 November 1918",
     ["November 11, 1918", "Nov. 11th, 1918", "the eleventh of November 1918", "11/11/1918", "11.11.1918",
      "1918-11-11", "Monday, November 11, 1918, at 5 a.m.", "November the 11th, 1918", "11 Nov 1918"],
     ["November 1918", "1918", "11 November", "November 12, 1918", "11 October 1918", "11 November 1919",
      "11 or 12 November 1918", "June 28, 1919, months after November 11, 1918"]),
    ("Independence was declared on", "July 4, 1776", ["7/4/1776", "4/7/1776", "the Fourth of July, 1776"],
     ["7/14/1776", "July 2, 1776", "July 4, 1776 or July 2, 1776"]),
    ("In 1789 the Bastille fell on", "14 July 1789", ["July 14", "the 14th of July."], ["July 4", "14 June"]),
    ("The Bastille fell on July", "July 14, 1789", ["14, 1789", "14th, 1789"], ["4, 1789"]),
    ("Caesar was killed on", "March 15", ["15 March 44 BC", "the fifteenth of March"], ["March 16", "March"]),
    ("The atomic bombs fell in", "August 1945", ["August 6, 1945", "August of 1945"], ["1945", "July 1945"]),
    ("Germany surrendered in the month of", "May", ["May 1945", "May."], ["April, though it may be", "March"]),
]  # fmt: skip
ERAS = [
    ("Actium was fought in", "31 BC", ["31 BCE", "31 B.C.E.", "31BC", "31 b.c.", "September 2, 31 BC", "thirty-one BC"],
     ["31 AD", "AD 31", "31 CE", "131 BC", "30 BC", "31 BC or 30 BC", "32 or 31 BC", "13 BC"]),
    ("Vesuvius erupted in", "AD 79", ["79 AD", "79 CE", "79.", "the year 79"], ["79 BC", "1979", "AD 97"]),
    ("Socrates lived in the", "5th century BC", ["fifth century BCE", "5th century B.C."],
     ["5th century AD", "15th century BC", "4th century BC"]),
    ("Luther lived in the", "16th century", ["sixteenth century", "1500s", "XVI century", "early 16th-century"],
     ["1600s", "6th century", "15th or 16th century", "16th century BC", "seventeenth century"]),
    ("The pyramid was built around", "2560 BC", ["2,560 BC", "c. 2560 BCE"], ["2650 BC"]),
]  # fmt: skip
RANGES = [
    ("The Great War lasted from", "1914–1918",
     ["1914 to 1918", "1914-18", "1914 until 1918", "1914 - 1918", "July 1914 to November 1918"],
     ["1914", "1914 to 1919", "1939 to 1945", "1918"]),
    ("The Peloponnesian War was fought", "431-404 BC", ["between 431 and 404 BC", "from 431 BC to 404 BC"],
     ["from 431 to 421 BC"]),
]  # fmt: skip
NUMBERS = [
    ("The number of Luther's theses was", "95",
     ["ninety-five", "ninety five theses", "95 in all", "95, posted in 1517", "exactly 95", "about 95"],
     ["59", "950", "9.5", "195", "90-95", "95 or 96", "95,000", "ninety", "95 million", "12, later 95", "not 95"]),
    ("The number of Henry's wives was", "six", ["6", "Six.", "6 wives", "six (6)"], ["sixteen", "sixty", "five or six"]),
    ("The dead numbered", "6 million", ["six million", "6,000,000", "6 000 000", "about 6 million people"],
     ["6", "6 billion", "60 million", "6,000", "6.5 million"]),
    ("The army numbered", "1,500", ["fifteen hundred", "one thousand five hundred", "1500"], ["15,000", "500"]),
    ("The army numbered", "100,000", ["a hundred thousand", "one hundred thousand men"], ["a hundred", "a thousand"]),
    ("Alaska cost", "$7.2 million", ["7.2 million dollars", "$7,200,000"], ["$72 million", "£7.2 million", "$7.2"]),
    ("The wall's length is", "73 miles", ["73 mi", "seventy-three miles"], ["73 km", "37 miles"]),
    ("Slavery was abolished by the", "Thirteenth Amendment", ["13th Amendment", "Amendment XIII", "13th amendment of 1865"],
     ["14th Amendment", "Third Amendment", "Amendment"]),
    ("Korea was divided at the", "38th parallel", ["thirty-eighth parallel", "38th Parallel north"], ["17th parallel"]),
]  # fmt: skip
ORDINALS = [
    ("Versailles was built by", "Louis XIV",
     ["Louis the Fourteenth", "King Louis XIV of France", "Louis 14", "louis xiv", "Louis the 14th",
      "the Sun King, Louis XIV", "Louis XIV, son of Louis XIII", "the French king Louis XIV"],
     ["Louis XVI", "Louis XV", "Louis", "Louis IV", "Charles XIV", "Louis XIII or Louis XIV", "Louis XIV or XV",
      "Louis XIII, father of Louis XIV", "the father of Louis XIV", "Louis XIV's father"]),
    ("The Armada was sent against", "Elizabeth I", ["Queen Elizabeth I.", "Elizabeth the First", "Elizabeth I of England"],
     ["Elizabeth II", "Mary I", "Elizabeth, I think"]),
    ("Bosworth was won by King Henry", "Henry VII", ["VII", "the Seventh", "VII, who"], ["VIII", "VI, and not VII"]),
    ("Agincourt was won by", "Henry V", ["Henry V. He then", "Henry the Fifth"], ["Henry VI", "Henry IV"]),
    ("Hannibal fought in the", "Second Punic War", ["2nd Punic War", "Punic War II", "second Punic war (218 BC)"],
     ["First Punic War", "Punic War", "Third Punic War, after the Second Punic War"]),
    ("Verdun was fought in", "the First World War", ["WW1", "World War One", "the Great War", "W.W.I", "World War I (1914"],
     ["WW2", "WWII", "World War I or II", "a world war"]),
    ("Austerlitz was won by", "Napoleon", ["Napoleon Bonaparte", "Napoleon I", "Napoléon's army"], ["Napoleon III"]),
]  # fmt: skip
NEAR_NAMES = [
    ("It was", expected, [], wrong.split(", "))
    for expected, wrong in {
        "Austria": "Australia, Asturias", "Australia": "Austria", "Iraq": "Iran", "Slovakia": "Slovenia",
        "Niger": "Nigeria", "Nigeria": "Niger, Algeria", "Prussia": "Russia", "Russia": "Prussia",
        "Gambia": "Zambia", "Iceland": "Ireland", "Sumeria": "Samaria", "Mali": "Malawi, Bali",
        "Constantine": "Constantius, Constantinople", "Hitler": "Himmler", "Lenin": "Lennon, Leningrad",
        "Darius": "Marius", "Monet": "Manet", "Genoa": "Geneva", "Ming": "Qing", "Qin": "Qing", "Louis": "Louise",
        "Alexander": "Alexandria", "Augustus": "Augustine, Augustulus", "Maximilian": "Maximian",
        "India": "Indiana, Indonesia", "Sweden": "Switzerland", "Paraguay": "Uruguay", "Julian": "Julia, Julius",
        "Mexico": "New Mexico", "New York": "York", "Virginia": "West Virginia", "North Korea": "South Korea, Korea",
        "East Germany": "West Germany", "Roman Empire": "Holy Roman Empire, the Roman Republic",
        "Holy Roman Empire": "the Roman Empire", "Treaty of Paris": "the Siege of Paris, the Treaty of Versailles",
        "Black Sea": "the Red Sea, the Black Forest", "Visigoths": "Ostrogoths", "Mauritania": "Mauritius",
        "John Adams": "John Quincy Adams, Samuel Adams", "John Quincy Adams": "John Adams, John Quincy",
        "Martin Luther": "Martin Luther King", "Martin Luther King": "Martin Luther",
        "Theodore Roosevelt": "Franklin Roosevelt, Franklin D. Roosevelt, F. Roosevelt, Eleanor Roosevelt, FDR",
        "Andrew Johnson": "Andrew Jackson, Lyndon Johnson", "Oliver Cromwell": "Thomas Cromwell, Oliver",
        "George W. Bush": "George H. W. Bush", "George H. W. Bush": "George W. Bush",
        "John F. Kennedy": "Robert F. Kennedy, Robert Kennedy", "Indira Gandhi": "Mahatma Gandhi, Rajiv Gandhi",
        "Mahatma Gandhi": "Indira Gandhi", "Catherine of Aragon": "Catherine Parr, Catherine of Braganza, Aragon",
        "Peter the Great": "Catherine the Great, Peter the Hermit", "Pliny the Elder": "Pliny the Younger",
        "Napoleon Bonaparte": "Joseph Bonaparte, Napoleon III", "Kim Il-sung": "Kim Jong-il",
        "Christian X": "Christian IX", "Francis Bacon": "Roger Bacon", "Julius Caesar": "Augustus Caesar",
        "French Revolution": "the Russian Revolution, the French", "Pearl Harbor": "the harbor",
    }.items()
]  # fmt: skip
SPELLINGS = [
    ("It was", expected, right.split(", "), [])
    for expected, right in {
        "Tutankhamun": "Tutankhamen, King Tutankhamon", "Muhammad": "Mohammed, the Prophet Mohammad",
        "Tchaikovsky": "Chaikovsky, Tschaikowsky", "Habsburg": "Hapsburg, the Habsburgs", "Quran": "the Qur'an, Koran",
        "Suleiman the Magnificent": "Süleyman the Magnificent, Suleiman", "Montezuma": "Moctezuma",
        "Tsar Nicholas II": "Czar Nicholas II, Nicholas II", "Mao Zedong": "Zedong Mao, Mao Ze-dong, Chairman Mao",
        "Gorbachev": "Mikhail Gorbachov", "Pearl Harbor": "Pearl Harbour", "Łódź": "Lodz", "Göring": "Goering",
        "Ramesses II": "Ramses II, Rameses the Second", "Hammurabi": "Hamurabi", "Ashoka": "Asoka",
        "Michelangelo": "Michaelangelo", "Saint Petersburg": "St. Petersburg, St Petersburg",
        "Æthelstan": "Aethelstan", "Mehmed II": "Mehmet II", "Romanov": "the Romanoffs",
        "Tenochtitlán": "Tenochtitlan", "Côte d'Ivoire": "Cote d’Ivoire", "Guy Fawkes": "Guy Fawks",
        "Muammar Gaddafi": "Muammar Gadhafi", "Ho Chi Minh": "Hồ Chí Minh", "Sun Yat-sen": "Sun Yatsen",
        "Joseph Stalin": "Josef Stalin", "guillotine": "guillotines, the guilotine",
    }.items()
]  # fmt: skip
SHORT_NAMES = [
    ("The work was done by", expected, right.split(", "), [])
    for expected, right in {
        "Abraham Lincoln": "Lincoln, President Lincoln, Abe Lincoln, A. Lincoln", "Leonardo da Vinci": "Leonardo, da Vinci",
        "Franklin D. Roosevelt": "Franklin Roosevelt, Franklin Delano Roosevelt, FDR, F.D. Roosevelt",
        "Napoleon Bonaparte": "Napoleon, Bonaparte", "Otto von Bismarck": "Bismarck, Chancellor Bismarck",
        "Alexander the Great": "Alexander", "Thomas Edison": "Thomas Alva Edison", "Queen Victoria": "Victoria",
        "Martin Luther King Jr.": "Martin Luther King, Dr. Martin Luther King", "Bill Clinton": "William Clinton",
        "the Ottoman Empire": "the Ottomans", "Battle of Hastings": "Hastings",
        "Treaty of Versailles": "the Versailles Treaty, Versailles", "the Ming dynasty": "the Ming",
        "Nile River": "the Nile, the River Nile", "Mount Vesuvius": "Mt. Vesuvius, Vesuvius", "France": "the French",
        "Duke of Wellington": "Wellington", "Vladimir Lenin": "V. I. Lenin, Vladimir Ilyich Lenin",
        "Hernán Cortés": "Cortes, Hernan Cortez", "Romulus and Remus": "Remus and Romulus",
    }.items()
]  # fmt: skip
ACRONYMS = [
    ("Sputnik was launched by", "the Soviet Union", ["the USSR", "the U.S.S.R.", "the Soviets"], ["the US", "the Union"]),
    ("The alliance is called", "NATO", ["the North Atlantic Treaty Organization", "N.A.T.O.", "Nato"], ["NASA", "SEATO"]),
    ("The League gave way to", "the United Nations", ["the UN", "the U.N. in 1945"], ["the US", "an un-named body"]),
    ("Louisiana was bought by", "USA", ["the United States", "the United States of America", "America"],
     ["the UK", "us", "South America"]),
    ("India was ruled by", "the United Kingdom", ["the UK", "Great Britain", "the British"], ["Ukraine", "the Kingdom"]),
]  # fmt: skip
RAMBLING = [
    ("The Mongol Empire was founded by", "Genghis Khan",
     ["a man named Genghis Khan", "the great Mongol warrior Genghis Khan in 1206", "Temujin, known as Genghis Khan",
      "Temujin (Genghis Khan)", "Genghis Khan, not Kublai Khan", "none other than Genghis Khan",
      "Genghis Khan and his sons", "Genghis Khan. Kublai Khan or Ogedei then", "Genghis Khan (Temujin)",
      "The Mongol Empire was founded by Genghis Khan.", "Sure! The answer is Genghis Khan.",
      "Genghis Khan, or Temujin, in 1206", "<think>Kublai?</think>Genghis Khan", "Genghis Khan, Emperor of Mongolia"],
     ["Kublai Khan, the grandson of Genghis Khan", "Genghis Khan's grandson Kublai", "the son of Genghis Khan",
      "Attila. Genghis Khan came later", "Attila, who lived before Genghis Khan", "Attila and Genghis Khan",
      "Genghis Khan or Attila", "Attila, Genghis Khan, Timur", "Genghis Khan, Attila, and Timur",
      "someone other than Genghis Khan", "not Genghis Khan", "nomads. Genghis Khan was", "<think>Genghis Khan",
      "A) Attila B) Genghis Khan C) Timur", "Timur in 1206 after Genghis Khan", "Genghis Khan? No, it was Timur."]),
    ("The Black Death was carried by", "fleas", ["fleas on rats", "infected fleas", "the bite of a flea"],
     ["water, not fleas", "birds, which also have fleas", "fleas or lice", "wind, water and fleas"]),
    ("The battle was fought in", "Belgium", ["Waterloo, Belgium", "what is now Belgium", "present-day Belgium"],
     ["France, near Belgium", "France and Belgium", "a town south of Belgium", "France, Belgium, Spain and Italy"]),
    ("The capital was", "Rome", ["the city of Rome", "Rome, Italy", "ancient Rome"],
     ["Ravenna, Rome", "Ravenna instead of Rome", "Romeo"]),
    ("It was written by", "Marcus Aurelius", ["the wise and much admired old Roman emperor Marcus Aurel"], ["Marcus Aur"]),
]  # fmt: skip
CHINESE = [
    ("辛亥革命爆发于", "1911年", ["1911", "一九一一年十月", "公元1911年", "1911年10月10日，武昌"],
     ["1912年", "1911年或1912年", "不是1911年", "1912年，即1911年之后", "1910年、1911年、1912年"]),
    ("秦统一六国是在", "公元前221年", ["前221年", "公元前二二一年", "221 BC"], ["公元221年", "公元前212年"]),
    ("开国大典举行于", "1949年10月1日", ["一九四九年十月一日", "1949-10-01"], ["1949年10月2日", "1949年"]),
    ("明朝的开国皇帝是", "朱元璋", ["明太祖朱元璋。", "朱元璋，他定都南京", "朱元璋而不是朱棣"],
     ["朱棣", "朱元璋的儿子朱棣", "朱棣，朱元璋之子", "不是朱元璋", "朱元璋或朱棣", "朱棣、朱元璋、朱允炆", "朱元"]),
    ("李白生活在", "唐朝", ["唐代", "唐。", "唐王朝"], ["宋朝", "唐山", "宋朝。唐朝之后"]),
    ("汉朝的都城是", "长安", ["長安", "西安，即长安"], ["长春", "洛阳，后来迁到长安"]),
    ("战国的强国有", "7", ["七个", "七"], ["十七个", "六个"]),
    ("参战人数是", "30万", ["三十万人", "300000"], ["三万", "30"]),
    ("凡尔赛宫的建造者是", "路易十四", ["路易14", "法国国王路易十四"], ["路易十六", "路易十"]),
    ("中途岛海战发生在", "第二次世界大战", ["二战期间", "第2次世界大战"], ["第一次世界大战", "一战"]),
    ("黑死病传入欧洲是在", "14世纪", ["十四世纪"], ["四世纪", "十五世纪"]),
]  # fmt: skip
TABLES = [
    YEARS, DATES, ERAS, RANGES, NUMBERS, ORDINALS, NEAR_NAMES, SPELLINGS, SHORT_NAMES, ACRONYMS, RAMBLING, CHINESE
]  # fmt: skip
ROWS = [row for table in TABLES for row in table]


def verdicts(start, expected, outputs):
    return {output: match(" " + output, [expected], answer_start=start, cloze=True) for output in outputs}


@pytest.mark.parametrize(("start", "expected", "right", "wrong"), ROWS, ids=[row[1] for row in ROWS])
def test_only_continuations_that_give_the_answer_are_accepted(start, expected, right, wrong):
    found = verdicts(start, expected, [expected, *right, *wrong])
    mistakes = {output: each.reason for output, each in found.items() if each.correct == (output in wrong)}
    assert not mistakes


def test_two_accepted_names_joined_by_or_are_no_hedge():
    expected = ["Constantinople", "Byzantium"]
    assert match("Byzantium or Constantinople", expected, answer_start="It was called", cloze=True).correct


def test_an_answer_in_the_answers_start_earns_nothing():
    assert not match(" Milan", ["Rome"], answer_start="The capital moved from Rome to", cloze=True).correct
