"""English forms that a stemmer cannot bring back to their word: `bought`, `children`.

Forms that are as often another word (`left`, `rose`, `bit`, `ground`, `lay`) are left out.
"""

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
