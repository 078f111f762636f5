"""English word lists, and tests of what kind of word a word is. Functions take lower case."""

import re
from functools import cache
from importlib.resources import files


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


#: Function words, which say nothing about a text's topic.
STOP_WORDS = words("""
a about above after again against all also am an and any are as at be because been before being
below between both but by can cannot could did do does doing down during each few for from further
had has have having he her here hers herself him himself his how i if in into is it its itself
just me might more most must my myself no nor not of off on once only or other our ours ourselves
out over own same shall she should so some such than that the their theirs them themselves then
there these they this those through to too under until up us very was we were what when where
which while who whom whose why will with would you your yours yourself yourselves
""")


# Forms that a stemmer cannot bring back to their word: `bought`, `children`. Those that are as
# often another word (`left`, `rose`, `bit`, `ground`, `lay`) are left out.
_FORMS = """
arise arose arisen, awake awoke awoken, beat beaten, become became, begin began begun, bend bent,
bite bitten, bleed bled, blow blew blown, break broke broken, breed bred, bring brought,
build built, burn burnt, buy bought, catch caught, choose chose chosen, come came, creep crept,
deal dealt, dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven,
eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled,
fly flew flown, forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven,
freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung,
hear heard, hide hid hidden, hold held, keep kept, kneel knelt, know knew known, lead led,
leap leapt, learn learnt, lend lent, lose lost, make made, mean meant, meet met,
mistake mistook mistaken, overcome overcame, override overrode overridden,
overwrite overwrote overwritten, pay paid, rebuild rebuilt, rerun reran, rewrite rewrote rewritten,
ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen, seek sought,
sell sold, send sent, shake shook shaken, shine shone, shoot shot, show shown, shrink shrank shrunk,
sing sang sung, sink sank sunk, sleep slept, slide slid, speak spoke spoken, spend spent, spin spun,
stand stood, steal stole stolen, stick stuck, sting stung, strike struck, swear swore sworn,
sweep swept, swim swam swum, swing swung, take took taken, teach taught, tear tore torn, tell told,
think thought thoughts, throw threw thrown, undergo underwent undergone, understand understood,
undertake undertook undertaken, wake woke woken, wear wore worn, weep wept, win won,
withdraw withdrew withdrawn, write wrote written,
child children, foot feet, goose geese, knife knives, man men, mouse mice, shelf shelves,
tooth teeth, wife wives, wolf wolves, woman women
"""

BASE_FORMS = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}


CALENDAR = words("""
january february march april may june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec
monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat
mondays tuesdays wednesdays thursdays fridays saturdays sundays today tomorrow yesterday tonight
""")
CHAT = words("""
afaik ah aha ahh alright anytime asap aw awesome aww brb bro btw bye cheers congrats congratulations
cya dang darn dear dunno eh er eta fwiw fyi gee gonna goodbye goodnight gosh gotcha gotta greetings
ha hah haha hahaha hehe hello hey heya hi hiya hm hmm hooray howdy huh idk iirc imho imo kinda kudos
lemme lgtm lmao lmk lol meh mhm mm nah nb nope np oh ok okay omg oof ooh oops ouch phew please pls
plz pm ps regards sorry sorta sup tbd tbh thank thanks thx tldr todo ttyl ty ugh uh um wanna welcome
whew whoa wip woah woo woohoo wow wtf xd y'all ya yay yea yeah yep yes yikes yo yum yup
""")
# The dictionary is older than these, or ranks them as rare.
_WORK = words("""
admin admins agenda app apps async auth autoscaling backend backfill backlog backup bandwidth blog
blocker bot bots bugfix cache changelog checkout cleanup codebase config configs cron dashboard
dataset deploy dev devs diff docs downtime email emails endpoint etc failover fallback filename
frontend handoff hotfix info infra inbox kickoff latency lint login logout lookup metadata
middleware mockup namespace offline offsite onboarding oncall online ops outage payload pic pics
pipeline playlist plugin podcast postmortem prod rebase recap refactor repo repos retro retry
roadmap rollback rollout runbook runtime schema screenshot selfie setup signup sprint standup sync
teammate teamwork throughput timeline timeout timestamp timezone todos tooling upload uptime
username vs webhook webinar website workaround workflow workout workspace
""")
# Ordinary words that are also given names, or the names of well-known things.
ALSO_NAMES = words("""
amazon amber angel apple april ash atlas august autumn bill bob brook carol chase china cliff
crystal daisy dawn dean don drew faith frank gene grace grant guy hazel heather holly hope hunter
iris ivy jack jade jan jay joy june lily mark max may mercury miles nick olive pat pearl penny
phoenix python ray rich rob robin rose ruby rust sandy shell slack sue summer swift violet wade will
zoom
""")
# The dictionary has these in lower case, but a sentence that opens with one means the person.
_ONLY_NAMES = words("""
barry ben billy bobby carl chad dick eve frankie hank harry jenny jerry jimmy joey john johnny josh
ken kirk lee maria marina martin mike molly morgan pam peter randy sally smith ted terry tom tony
victor warren
""")
_DRAWN_OUT = re.compile(r"(.)\1{2,}")
_PREFIXES = words("re un pre non de mis over under sub multi auto co back out up down")
_ABSTRACT = ("ing", "ed", "ly", "ness", "tion", "sion", "ity", "ment", "ism", "ery", "ous", "ful")
_AUXILIARIES = words("""
is was has had does did will would can could should must might isn't wasn't hasn't doesn't didn't
won't can't said went got took made wrote left sent told ran led won met gave came bought thinks
knows leads runs says goes gets makes takes writes sends tells pays sells builds keeps
""")


@cache
def _listed(name: str) -> frozenset[str]:
    listed = words((files("sinan.text") / "data" / f"{name}_words.txt").read_text("ascii"))
    return listed - _ONLY_NAMES


@cache
def _everyday() -> frozenset[str]:
    return _listed("everyday") | STOP_WORDS | CHAT | _WORK | CALENDAR


def _known(word: str) -> bool:
    return word in _everyday() or word in _listed("rarer")


def is_everyday(word: str) -> bool:
    return word in _everyday()


def is_ordinary(word: str) -> bool:
    """Whether a word is in the dictionary, or derived from one that is: `refactoring`, `sooo`."""
    if _known(word):
        return True
    if _DRAWN_OUT.search(word):
        return any(_known(_DRAWN_OUT.sub(kept, word)) for kept in (r"\1", r"\1\1"))
    if len(word) > 5 and word.endswith("in") and word + "g" in _everyday():
        return True
    if len(word) < 7:  # Jared is no form of "jar"
        return False
    for suffix in ("ing", "ed", "ly", "ness", "able", "s"):
        stem = word.removesuffix(suffix)
        if stem != word and any(
            map(_known, (stem, stem + "e", stem[:-1] if stem[-1] == stem[-2] else stem))
        ):
            return suffix != "s" or stem in _everyday()
    return any(
        word.startswith(prefix) and len(rest := word[len(prefix) :]) > 4 and rest in _everyday()
        for prefix in _PREFIXES
    )


def could_be_name(word: str) -> bool:
    """Whether an ordinary word is also a given name, or an uncommon concrete noun: `falcon`."""
    if word in ALSO_NAMES:
        return True
    if is_everyday(word) or not _known(word) or word.endswith(_ABSTRACT) or _known(word + "ly"):
        return False
    return not _conjugates(word) and not (word.endswith("s") and _known(word[:-1]))


def follows_a_subject(word: str) -> bool:
    """Whether this looks like the verb after a singular subject: `is`, `launches`, `slipped`."""
    if word in _AUXILIARIES or (word.endswith("ed") and len(word) > 4):
        return True
    return word.endswith("s") and any(map(_conjugates, (word[:-1], word.removesuffix("es"))))


def _conjugates(word: str) -> bool:
    stems = (word, word.removesuffix("e"), word + word[-1:])
    return len(word) > 2 and any(_known(stem + "ing") for stem in stems)
