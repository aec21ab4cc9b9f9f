"""What the writing model is asked, and how its replies are read.

Each request is about one sentence, so the quote is known and a small model has one simple job. The
instruction and examples come first, so all requests in one language share their prefix.
"""

import re

from harness import Decoding, Generate, Output, Prompt, Shot
from harness_plugins.curation.qa.filters import YES_OR_NO_QUESTION
from harness_plugins.curation.sentences import Language, SourceSentence, unformatted

_WRITE = (
    "Write a quiz question on the sentence, in the sentence's language. The answer is the sentence's key "
    "detail, in one to six of its words, and never yes or no. The reader cannot see the text, so name the "
    "people and things that you ask about. Use your own words."
)
_TEACH = (
    "Write a user's short request for what the sentence says, in the sentence's language. "
    "Then answer it in one full sentence that keeps the sentence's details."
)
# Topic, context and sentence; a test question and its answer; a training request and its answer. For a
# language with no examples of its own, examples in several show that the reply follows the sentence's.
_EXAMPLES: dict[Language, list[tuple[str, ...]]] = {
    "english": [
        (
            "Norvik bikes",
            "Can I rent by the hour? Rentals start at the harbour shop.",
            "A helmet costs 3 euros extra.",
            "How much is the extra charge for a helmet with a rented bike?",
            "3 euros",
            "Tell me about helmet prices.",
            "You pay 3 euros more for the helmet.",
        ),
        (
            "Polar travel",
            "Roald Amundsen sailed south in 1910.",
            "He spent the winter at the Bay of Whales, preparing sledges.",
            "Where did Roald Amundsen pass the winter after sailing south in 1910?",
            "the Bay of Whales",
            "Tell me about Amundsen's winter camp.",
            "Roald Amundsen wintered at the Bay of Whales.",
        ),
        (
            "On Patience",
            "We all want the harvest in a day.",
            "I tell you, friends, that old Farmer Hodge waited nine years for his first pears.",
            "Who had to wait nine years before he got any pears?",
            "Farmer Hodge",
            "Tell me the story of the pears.",
            "Farmer Hodge had his first pears only after nine years.",
        ),
    ],
    "chinese": [
        (
            "图书馆借阅规则",
            "可以续借吗？每位读者可借十册。",
            "逾期每天收取两角滞纳金。",
            "借的书没有按时归还，每天要交多少钱？",
            "两角",
            "请介绍超期还书的收费办法。",
            "超期后每天收费两角。",
        ),
        (
            "中国铁路史",
            "詹天佑于1905年主持修建京张铁路。",
            "他在青龙桥设计了人字形线路。",
            "詹天佑把京张铁路的人字形线路设在什么地方？",
            "青龙桥",
            "请介绍京张铁路的线路设计。",
            "詹天佑为青龙桥一段设计了人字形线路。",
        ),
    ],
    "other": [
        (
            "Biblioteca municipal",
            "¿Puedo renovar un préstamo? Cada lector puede llevarse diez libros.",
            "La multa por retraso es de 20 céntimos al día.",
            "¿Cuánto se paga cada día por devolver tarde un libro?",
            "20 céntimos",
            "Háblame de las multas.",
            "Por cada día de retraso se cobran 20 céntimos.",
        ),
        (
            "Polarreisen",
            "Roald Amundsen segelte 1910 nach Süden.",
            "Den Winter verbrachte er in der Bucht der Wale.",
            "Wo überwinterte Roald Amundsen nach seiner Abreise im Jahr 1910?",
            "in der Bucht der Wale",
            "Erzähl mir von Amundsens Winterlager.",
            "Das Winterlager lag in der Bucht der Wale.",
        ),
        (
            "町の歴史",
            "港の灯台は1872年に完成した。",
            "その高さは28メートルである。",
            "1872年に完成した港の灯台はどのくらい高いですか？",
            "28メートル",
            "灯台の大きさを教えてください。",
            "灯台の全高は28メートルです。",
        ),
    ],
}
_DECODING = Decoding(max_tokens=160, stop=("\nTopic:", "\nSentence:"))
_FIELD = re.compile(
    r'^[\W\d]*(?:(question|q|问题)|answer|a|答案|回答)"? ?[:：]\s*(.+)', re.IGNORECASE | re.MULTILINE
)


def question_request(sentence: SourceSentence) -> Generate:
    return _request(sentence, _WRITE, slice(3, 5))


def training_request(sentence: SourceSentence) -> Generate:
    """The test's question is not shown, since a small model that is asked to reword it mostly copies it."""
    return _request(sentence, _TEACH, slice(5, 7))


def read_reply(output: Output) -> tuple[str, str] | None:
    """The first question and the first answer, if the reply has both and neither was cut off."""
    text = output.text.replace("**", "")
    if output.finish == "length":
        text = text.rpartition("\n")[0]
    fields = {bool(is_question): value for is_question, value in reversed(_FIELD.findall(text))}
    if len(fields) < 2 or output.finish == "refusal":
        return None
    question, answer = (re.sub(r'^["“]([^"“”]*)["”],?$', r"\1", fields[key].strip()) for key in (True, False))
    return question, answer


def _request(sentence: SourceSentence, instruction: str, reply: slice) -> Generate:
    shots = tuple(Shot(_about(*each[:3]), _reply(*each[reply])) for each in _EXAMPLES[sentence.language])
    # Shown an FAQ's yes or no question, a small model asks that again.
    heading = "" if YES_OR_NO_QUESTION.search(sentence.heading) else sentence.heading
    text = _about(sentence.title, f"{heading} {unformatted(sentence.lead)}".strip(), sentence.text)
    return Generate("", Prompt(text, instruction=instruction, shots=shots, cues=("", "\nReply:")), _DECODING)


def _about(topic: str, context: str, sentence: str) -> str:
    fields = {"Topic": topic, "Context": context, "Sentence": sentence}
    return "\n".join(f"{name}: {value}" for name, value in fields.items() if value)


def _reply(question: str, answer: str) -> str:
    return f"Question: {question}\nAnswer: {answer}"
