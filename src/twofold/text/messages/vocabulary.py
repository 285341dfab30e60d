"""The words by which the parts of a message are recognised, in English, German, French and Spanish."""

import re

from twofold.text.symbols import symbols

_WORD = re.compile(r"[^\W_]+")


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def words(text: str) -> list[str]:
    """In lower case. An apostrophe separates words, so "I'm" gives "i" and "m"."""
    return _WORD.findall(text.lower())


# These open a message, and hardly ever a query.
PLAIN_GREETINGS = _set("hi hii hey heya hiya howdy hallo moin servus bonjour bonsoir salut coucou hola")
# These may also open a query, as in "Dear customer template".
OTHER_GREETINGS = _set("""
    hello helo greetings dear yo morning afternoon evening guten liebe lieber liebes geehrte geehrter geehrtes cher
    chère chers madame monsieur buenos buenas buen estimado estimada estimados estimadas querido querida""")
# Who is greeted, and the other words of a greeting.
AUDIENCE = _set("""
    there team all everyone everybody folks guys people friends again support sir sirs madam or and helpdesk desk help
    colleagues community experts y mr mrs ms dr good day zusammen alle leute tag morgen abend damen und herren herr frau
    sehr ihr à tous toutes tout le monde l équipe a todos equipo días dias día tardes noches señores señor señora""")
THANKS = _set("thanks thank thx thanx thnx tks ty ta tia cheers danke dank merci gracias")
# A signature may follow these.
CLOSINGS = THANKS | _set("""
    regards rgds sincerely faithfully respectfully cordially wishes appreciated appreciate grüße grüßen grüsse grüssen
    gruß gruss mfg lg vg cordialement cdlt salutations saludo saludos atentamente""")
# These close a message only as a clause of their own.
CLOSING_CLAUSES = frozenset({
    "best", "all the best", "all best", "my best", "warmly", "yours", "yours truly", "br", "kr", "take care",
    "talk soon", "bye", "bien à vous", "bonne journée", "schönen tag",
})  # fmt: skip
BEFORE_THANKS = _set("many with and so ok okay again a big i we vielen herzlichen besten lieben schon mal muchas mil")
# "Thank you page" is a thing, and no thanks to someone called Page.
NAMED_THINGS = _set("page pages screen template templates card cards letter emails messages button url")
NAME_PARTICLES = _set("of for at the de del la van von der da bin al from")
# A pleasantry has one of these or of the closings, and otherwise only polite words and function words.
PLEASANTRIES = _set("""
    sorry apologies apologise apologize excuse pardon forgive hope hoping help question questions please pls plz
    advise advice assist assistance grateful wondering writing reaching ideas idea suggestions pointers thoughts
    trust rush
    great nice lovely wonderful happy love bother fyi entschuldigung entschuldigen hoffe hilfe helfen frage freue
    désolé désolée excusez espère aide aider attente disculpe disculpen disculpa perdón espero espera ayuda ayudar
    ayudarme pregunta consulta quedo""")
POLITE_WORDS = _set("""
    advance again lot lots much many million bunch ton kind kindest kindly best warm warmest yours truly very really
    greatly so well good fine ok okay doing going having day week weekend morning afternoon evening year today
    yesterday earlier monday friday time quick quickly prompt fast speedy swift reply replying response answer hearing
    hear look looking forward know getting get back ask asked asking already
    silly stupid dumb basic newbie noob obvious simple small
    short long late delay trouble bothering disturb disturbing bug pester finds find email mail message note let need
    needed earliest convenience soon asap possible chance moment someone anyone somebody anybody anything something
    everything one able hand point right direction guidance support attention patience consideration matter effort
    efforts reading taking take offer provide give welcome helpful amazing awesome new customer user fan big product
    app service work keep first english bad poor wanted want just more further information info details else urgent
    though place forum channel team guys folks everyone all
    vielen viele lieben liebe herzlichen herzliche beste besten freundlichen freundliche
    schöne schön voraus vorab schon mal kurze antwort rückmeldung störung geht gut bitte beaucoup avance bien bonne
    journée déranger dérangement allez réponse retour petite prie agréer veuillez distinguées meilleures sincères
    muchas mil antemano adelantado cordial cordiales respuesta atento atenta molestia molestias estén esté favor""")
FUNCTION_WORDS = _set("""
    a an the i m ve d ll re s me my we us our you u your it its this that these they he she is are am was were be been
    has have had do does did can could would will may might should if to for of in on at with from by about as and or
    but any some here there out up before also too ich mir mich wir uns sie ihnen ihre ihr euch eure du dir deine es
    ein eine einen der die das den dem für im mit und aber auf von habe hätte können kann könnt je j nous vous votre
    vos mes moi de du des la le les l un une pour par et mais dans ai que pouvez yo su sus tu el los las una por y pero
    con en tengo pueden puede""")
QUESTION_WORDS = _set("how why what where when which who wie warum wo comment pourquoi où cómo como dónde qué")
# A question refers back to an earlier one with one of these words, or with one of these starts.
REFERRING_WORDS = _set("""
    it its that this these those they them their one ones same
    es dies diese dieses davon damit dafür ça cela celui celle eso esto ese esa ello""")
CONTINUING_STARTS = _set("and but or und aber oder et mais ou y pero") | {"what about", "how about"}
# These only confirm or deny what was said before, as in "and if not?".
ANSWER_WORDS = _set("yes no not ja nein nicht oui non pas sí")
# A sentence with one of these is the writer's own, and is neither a footer nor part of a signature.
OWN_WORDS = _set("i my me ps ich mein meine je j mon mi")
TROUBLE = _set("""
    error errors exception traceback fail fails failed failing failure broken wrong incorrect missing stuck slow blank
    empty unable cannot not no t cant wont doesnt crash crashes down different gone still nicht fehler pas erreur""")
# A reply of these words only points to the mail below it.
_POINTERS = _set("""
    see below above following follow update updates news status bump ping reminder check handle answer forwarding
    forwarded fw fwd re attached received got came client colleague issue problem same happening ticket request
    yes no not t still what think siehe unten voir ci dessous ver abajo""")
_BEFORE_A_MENTION = _set("a an the my our your say says saying said reads prints word phrase")
_OFTEN_BEFORE_A_MENTION = _set("""
    to of for with as and or like shows show print text words line add remove delete change disable hide edit send write
    translate custom automatic auto""")

GREETINGS = PLAIN_GREETINGS | OTHER_GREETINGS
COURTEOUS = CLOSINGS | PLEASANTRIES | POLITE_WORDS | FUNCTION_WORDS
# "Email", "support" and their like are polite words that may also be all that a message is about.
_TOPICS = _set("email mail message note support customer user team app service product english")
_NO_CONTENT = (COURTEOUS | GREETINGS | _POINTERS) - _TOPICS
_SIGNS_OF_A_MESSAGE = GREETINGS | CLOSINGS | PLEASANTRIES | _set("sent gesendet envoyé enviado outlook")
_SENTENCE_BREAK = re.compile(r"[\n@]|[.!?:,\]]\s")


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _NO_CONTENT]


def may_be_message(text: str) -> bool:
    """A cheap test that most ordinary queries fail."""
    return bool(_SENTENCE_BREAK.search(text)) or not _SIGNS_OF_A_MESSAGE.isdisjoint(words(text))


def has_operator(text: str) -> bool:
    """Whether the text has a sign that is searched for, such as `?.`, although it looks like punctuation."""
    return any(symbol.isascii() for symbol in symbols(text))


def is_writers_own(sentence: str) -> bool:
    said = words(sentence)
    return "?" in sentence or not OWN_WORDS.isdisjoint(said) or not QUESTION_WORDS.isdisjoint(said[:1])


def is_mentioned(text_before: str, *, in_message: bool = False) -> bool:
    """Whether the phrase after this text is being talked about, as in "how do I remove Sent from my iPhone"."""
    before = words(text_before[-200:])
    if not before or before[-1] in _BEFORE_A_MENTION or text_before.endswith(tuple("\"'“‘«`=(")):
        return True
    return not in_message and (len(before) < 2 or before[-1] in _OFTEN_BEFORE_A_MENTION)
