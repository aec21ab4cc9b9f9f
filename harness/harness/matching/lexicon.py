"""What the matcher knows of English and Chinese vocabulary. Nouns are in the singular."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[list[str]]:
    return [[" ".join(name.split()) for name in group.split("=")] for group in text.split(";")]


def _variants(text: str) -> dict[str, str]:
    """Leads from each word of a group to the one that opens it."""
    return {word: group[0] for group in _groups(text) for word in group}


def _numbered(text: str) -> dict[str, float]:
    """Words for 1 to 19, and then for the tens."""
    return dict(zip(text.split(), (*range(1, 20), *range(20, 100, 10)), strict=True))


NEGATIONS = _words("not non never neither nor unlike except instead rather 不是 并非 而非 不在 没有 不 非")
YES = _words("yes yep yeah true correct t 是 是的 对 对的 正确 可以 能 会 有 はい 네 예 sí oui ja")
NO = _words("no nope false incorrect f 否 不是 不对 错 错误 不正确 不可以 不能 不会 没有 いいえ 아니요 nein")
CONJUNCTIONS = _words("and 和 与 及 以及")
HEDGES = _words("maybe perhaps possibly probably either 可能 也许")
# Words that open a new clause: what follows is no longer the answer to an unfinished sentence.
CLAUSE_OPENERS = _words(
    "who whom whose which when while where because although though but after before until since whereas then"
)
# After a number and "or", these make it a bound: "18 or older", "version 3 or newer".
UPWARDS = _words("more greater higher above over older longer later newer")
DOWNWARDS = _words("less fewer lower below under younger shorter earlier")
BOUNDS = UPWARDS | DOWNWARDS
RENAMINGS = _words("known called named aka ie namely alias nicknamed titled 即 又称 也就是 史称")
FUNCTION_WORDS = (NEGATIONS | CONJUNCTIONS | HEDGES | CLAUSE_OPENERS | RENAMINGS) | _words("""
    or versus of in on at to by for from with as into onto over under between during through within inside
    near upon along among across than is are was were be been being am has have had do does did would could
    might it its he she they we you i me us him his her their them our your my this that these those there
    here what how why some any all each every both other also only just very more most less least such so if
    no yes usually typically mainly mostly primarily generally actually certainly definitely indeed course
    well sure answer correct think believe however according later now ago today about around approximately
    approx roughly nearly almost circa ca estimated 约 大约 左右 或 或者 或是 还是
    should can beneath 的 了 是 在 于 为 由 第 个 次 位 名 答案 应该 当时 今天 目前 此前 从前
""")

TITLES = _words("""
    mr mrs ms miss doctor professor sir dame lord lady king queen prince princess emperor empress tsar
    kaiser sultan shah khan caliph pharaoh pope saint bishop archbishop cardinal reverend duke duchess
    archduke earl count countess baron baroness marquis president vice prime minister premier chancellor
    secretary senator governor general admiral marshal captain commander colonel lieutenant chairman chief
    leader ruler dictator pasha ayatollah comrade 皇帝 帝 国王 女王 总统 主席 将军 先生
""")
ROLES = _words("""
    person man woman actor actress singer author writer poet artist painter composer scientist inventor
    explorer philosopher founder director player architect monarch navigator physicist historian statesman
    politician character designer presenter host coach manager musician athlete priest novelist star
""")
RELATIVES = _words("""
    son daughter grandson granddaughter father mother grandfather grandmother brother sister wife husband
    widow uncle aunt nephew niece cousin successor predecessor heir rival enemy opponent opposite ally friend
    descendant ancestor student teacher tutor adviser advisor assassin neighbour neighbor 儿子 之子 女儿
    孙子 父亲 之父 母亲 弟弟 哥哥 妻子 继任者 邻城 邻国 之后 之前 以后 以前
""")
# Dropping one of these changes the answer: "after the war" is not "the war".
BINDING = NEGATIONS | RELATIVES | _words("after before no between beyond against")
NAME_PARTICLES = _words("de da di du del della van von der den la le al el bin ibn ben y")
# People who are called by the name that comes first, as in Chinese.
GO_FIRST = _words("napoleon leonardo michelangelo galileo dante rembrandt jesus judas mao deng zhou chiang")
DIRECTIONS = _words("north south east west northern southern eastern western upper lower central latin")
# Before a name, these make it the name of something else: York and New York.
NAME_CHANGERS = _words("new holy neo anti vice deputy los las san santa")
# Joined to a word by a hyphen, these make it another word: pre-eclampsia, dairy-free.
PREFIXES = _words("anti bi contra counter de ex inter intra multi post pre pseudo quasi semi sub un")
SUFFIXES = _words("free less like proof resistant")
# A reply that has one word of a group contradicts a reference that has another.
_OPPOSITES = _groups("""
    left = right; inner = outer; male = female; positive = negative; increase = decrease; high = low;
    old = new; small = large; before = after; above = below; over = under; more = less; with = without;
    least = most; north = south; east = west; upper = lower; junior = senior;
    elder = younger; gross = net; acute = chronic; buy = sell; on = off; in = out; to = from; for = against;
    within = outside; inside = outside; including = excluding; minimum = maximum; all = some
""")
OPPOSITES = {a: b for pair in _OPPOSITES for a, b in (pair, pair[::-1])}

# Nouns that say what sort of thing a name names, and can go unsaid. Those of one group can swap.
GENERICS = _variants("""
    battle = siege = campaign = 之战 = 战役 = 会战; treaty = peace = pact = accord = agreement = 条约;
    empire = dynasty = kingdom = caliphate = sultanate = period = era = house = family = civilization =
    civilisation = culture = people = tribe = shogunate = 朝 = 王朝 = 代 = 朝代 = 帝国 = 时期; republic;
    council = congress = conference; edict; city = town = 城 = 市; province = county = region = 省;
    river; lake; sea; ocean; gulf = bay; strait; canal; island = isle; peninsula; desert;
    mount = mountain; palace; castle; cathedral = abbey; university = college; gospel = book; language;
    religion; party; company = corporation = inc = ltd = 公司 = 有限公司 = 股份有限公司 = 集团;
    operation; uss = hms = rms; army = force = troop; navy = fleet; league = alliance = union;
    team = club = fc; award = prize; system; gland; process = activity; method = technique; theory;
    street; stadium; museum; airport; valley; year = 年; section = clause; article; rule; version; error
""")
# In a brief reply, the word before one of these is enough: frontal (lobe), Sony (Pictures).
CLASSES = _words("""
    shape type form kind style phase stage layer lobe level color colour pattern model structure government
    economy tissue rock energy bond school institute studio picture record motor airline computer group
    nerve artery muscle bone syndrome disease plan protocol algorithm command function doctrine clause
""")

NUMBER_WORDS = {"zero": 0.0, "once": 1.0, "twice": 2.0, "thrice": 3.0} | _numbered("""
    one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
""")
ORDINAL_WORDS = _numbered("""
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth
    fiftieth sixtieth seventieth eightieth ninetieth
""")
SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "dozen": 12.0}
SCALES |= {"百": 1e2, "千": 1e3, "万": 1e4, "亿": 1e8}
CHINESE_DIGITS = "〇零一二两三四五六七八九十廿百千万亿"

# What each unit measures, then its size and its names. Names with a * take the metric prefixes.
UNITS = """
    m: 1 m* meter* metre* 米, 1000 公里 千米, 0.01 厘米, 0.001 毫米, 0.0254 in inch inches,
        0.3048 ft foot feet, 0.9144 yd yard, 1609.344 mi mile, 1e-10 angstrom;
    m^2: 1e4 ha hectare 公顷, 4046.86 acre, 1 平方米, 1e6 平方公里;
    m^3: 0.001 L* l* liter* litre* 升, 1e-6 cc 毫升, 0.003785 gal gallon;
    g: 1 g* gram* 克, 1e-6 mcg 微克, 0.001 毫克, 1000 kilo 千克 公斤, 1e6 ton tonne 吨, 28.35 oz ounce,
        453.592 lb lbs pound £ GBP;
    s: 1 s* second* sec 秒, 60 min minute 分钟, 3600 h hr hour 小时, 86400 day 天, 604800 wk week 周,
        2629800 mo month 个月, 7889400 quarter, 31557600 yr year annum 年, 315576000 decade;
    workday: 1 business_day working_day workday 个工作日; %: 0.01 % percent per_cent pct;
    $: 1 $ USD dollar US_dollar 美元, 0.01 cent; €: 1 € EUR euro 欧元; ¥: 1 ¥ CNY RMB yuan JPY yen 元;
    bit: 1 b* bit*, 8 B* byte*, 1e3 Kb, 8e3 KB, 8192 KiB, 8388608 MiB, 8589934592 GiB; bit s^-1: 1 bps*;
    %: 0.01 percentage_point, 0.0001 bp bps basis_point; N m: 1 Nm newton_meter newton_metre;
    m s^-1: 0.44704 mph, 0.277778 kph; Hz: 1 Hz* hertz*; W: 1 W* watt*, 745.7 hp horsepower;
    J: 1 J* joule*, 3600 Wh*, 4.184 cal* calorie*, 1.602177e-19 eV*, 1055.06 Btu; V: 1 V* volt*;
    A: 1 A* amp* ampere*; ohm: 1 Ω* ohm*; N: 1 N* newton*; farad: 1 F* farad*; mol: 1 mol* mole*;
    Pa: 1 Pa* pascal*, 133.322 mmHg mm_Hg torr, 101325 atm, 1e5 bar, 6894.76 psi; dB: 1 dB decibel;
    IU: 1 IU* U* unit; Eq: 1 Eq*; Gy: 1 Gy* gray*; Sv: 1 Sv* sievert*; m^-3 mol: 1000 M* molar*;
    A s: 1 coulomb*, 3600 Ah*; K: 1 K kelvin; °C: 1 C celsius centigrade 摄氏度; °F: 1 F fahrenheit
"""
METRIC_PREFIXES = (
    ("p", "pico", 1e-12), ("n", "nano", 1e-9), ("μ", "micro", 1e-6), ("u", "micro", 1e-6),
    ("m", "milli", 1e-3), ("c", "centi", 0.01), ("d", "deci", 0.1), ("k", "kilo", 1e3), ("M", "mega", 1e6),
    ("G", "giga", 1e9), ("T", "tera", 1e12),
)  # fmt: skip
CURRENCIES = _words("dollar £ € ¥ usd eur gbp cny rmb jpy")  # These may stand before their number.

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {x: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for x in (name, name[:3])} | {"sept": 9}
WEEKDAYS = _words("monday tuesday wednesday thursday friday saturday sunday")

# Letters that transliterations, and British and American spelling, use for the same sound.
_SOUNDS = _groups("""
    x = shch = tsch = sch = tch = ch; s = sh = z; f = ph; k = ck = qu = q = c; se = ce = cae; si = ci;
    ks = x; v = w; j = dj; i = y = ee; u = ou = oo = ue; e = ae; o = oe; bs = ps; or = our; ter = tre;
    ov = off; ev = eff
""")
SOUNDS = {spelling: group[0] for group in _SOUNDS for spelling in group[1:]}
# Other ways to write one word.
WORD_VARIANTS = _variants("""
    saint = st; mount = mt; doctor = dr; professor = prof; general = gen; captain = capt; colonel = col;
    lieutenant = lt; president = pres; reverend = rev; junior = jr = jnr; senior = sr = snr;
    company = co; corporation = corp; brother = bros; boulevard = blvd; avenue = ave;
    united = utd; article = art; section = sec; chapter = ch; tsar = czar = tzar;
    bc = bce = 公元前; ad = ce = 公元;
    century = 世纪; percent = %; degree = °; dollar = $; kilometer = km; foot = ft = feet; inch = inches;
    television = tv; man = men; woman = women; child = children; tooth = teeth; mouse = mice; gray = grey;
    increase = increased = rose = grew; decrease = decreased = fell = dropped = declined;
    monday = mon; tuesday = tue; wednesday = wed; thursday = thu; friday = fri
""")
ABBREVIATIONS = _words("mr mrs ms ca approx") | {x for x, y in WORD_VARIANTS.items() if x != y and not x[4:]}

# Forms of a given name that are not simply its beginning.
GIVEN_NAMES = _variants("""
    william = bill = billy = wilhelm = guillaume; robert = bob = bobby; richard = dick = rick;
    edward = ted = ned = eddie; theodore = teddy; james = jim = jimmy; john = jack = johnny = jon;
    joseph = joe = iosif; michael = mike; thomas = tom = tommy; andrew = andy = drew; anthony = tony;
    stephen = steve = steven; david = dave; nicholas = nick = nikolai = nicolaus; charles = karl = carl;
    henry = harry = henri = heinrich; peter = pyotr = piotr; frederick = friedrich; philip = felipe;
    ferdinand = fernando; francis = frank = franz; margaret = maggie = peggy; elizabeth = liz = beth = betty;
    katherine = catherine = kate = katie = ekaterina
""")

# Names of one country or war that no rule could derive from each other.
SYNONYMS = _groups("""
    United States = United States of America = USA = US = America;
    United Kingdom = UK = Great Britain = Britain;
    Soviet Union = USSR = Union of Soviet Socialist Republics = Soviets;
    China = People's Republic of China = PRC; South Korea = Republic of Korea; Czech Republic = Czechia;
    Myanmar = Burma; Netherlands = Holland; World War I = First World War = Great War;
    第一次世界大战 = 一战; 第二次世界大战 = 二战
""")

# A country and the adjective for its people.
PEOPLES = _groups("""
    America = American; Britain = British; England = English; Scotland = Scottish; Wales = Welsh;
    Ireland = Irish; France = French; Germany = German; Spain = Spanish; Portugal = Portuguese;
    Italy = Italian; Rome = Roman; Greece = Greek; Netherlands = Dutch; Belgium = Belgian; Denmark = Danish;
    Sweden = Swedish; Norway = Norwegian; Finland = Finnish; Poland = Polish; Russia = Russian;
    Prussia = Prussian; Austria = Austrian; Hungary = Hungarian; Switzerland = Swiss; Serbia = Serbian;
    Turkey = Turkish; Persia = Persian; Iran = Iranian; Iraq = Iraqi; Israel = Israeli; Egypt = Egyptian;
    India = Indian; China = Chinese; Japan = Japanese; Korea = Korean; Vietnam = Vietnamese;
    Mongolia = Mongolian; Canada = Canadian; Mexico = Mexican; Brazil = Brazilian; Cuba = Cuban;
    Argentina = Argentine; Australia = Australian; Ethiopia = Ethiopian; Africa = African; Europe = European;
    Asia = Asian; Athens = Athenian; Sparta = Spartan; Carthage = Carthaginian; Macedon = Macedonian;
    Venice = Venetian; Babylon = Babylonian; Assyria = Assyrian; Sumer = Sumerian; Normandy = Norman
""")
ADJECTIVES = frozenset(adjective.lower() for _, adjective in PEOPLES)

# Chinese has no spaces, so these are read as one word and all else a character at a time.
_WORDS = (*FUNCTION_WORDS, *TITLES, *RELATIVES, *GENERICS, *WORD_VARIANTS, "年代", "千克", "千米")
CHINESE_WORDS = frozenset(word for word in _WORDS if len(word) > 1 and not word.isascii())
