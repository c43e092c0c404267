"""One tune in ABC, respelled so that music21 reads it as the standard says."""

import re
from pathlib import Path

from ltddm.errors import BadValue, warn
from ltddm.io.music.notes import choose

_FIELD = r"(?m)^[A-Za-z+]:(?![|:]).*"  # a line such as "K:G", which is not music
_UP_TO_A_BLANK_LINE = r"(?ms)^K:.*?^(?![A-Za-z]:|%)[^\n]*\S.*?\n(?=[ \t]*\n)"  # after some music
_UNSUPPORTED_FIELDS = {
    "a key with its own accidentals, octave or transposition": (
        r"(?m)^[KV]:.*(transpose|octave|shift|sound)=(?!0)|^[KV]:.*[a-z][-+](8|15)\b"
        r"|^K:.*(\bexp\b| [=^_]+[A-Ga-g])|^%%MIDI +r?transpose"
    ),
    "an order of parts": r"(?m)\A(?:(?!K:).*\n)*?P: *[A-Z(][A-Z\d(). ]+$",
    "a macro": r"(?m)^m:",
    "a voice that has a name in place of a number": r"(?m)^V: *[^\d ]",
    "voices that take turns": r"(?ms)^K:.*^V: *(\d+)\b[^\n]*\n(?!V:).*^V: *\1\b",
}
_UNSUPPORTED_NOTES = {
    "an inline change of key, note length, tempo or voice": r"\[[KLQV]:",
    "a rest of several bars": r"[XZ]",
    "an overlay of voices": r"&",
    "a microtone": r"[\^_][\d/]",
}
# Chord symbols, ornaments and remarks do not change when notes sound, but some confuse music21.
_SILENT = r'%.*|"[^"\n]*"|![^!\s|]*!|\+[a-z]+\+|\[[IMNPRr]:[^\]]*\]|(?<!\[)[H-Wh-w~](?!:)'
# A bar line, or a note with its accidental and the tie that follows it or its chord.
_TOKEN = (
    r"(?P<bar>\||::)|(?P<sign>[=^_]*)(?P<pitch>[A-Ga-g][,']*)"
    r"(?=[\d/]*(?P<tie>(?:[^|\[\]]*\][\d/]*)? *-)?)"
)


def tune_text(text: str, path: Path, tune: int | None) -> str:
    """One tune from the `text` of a file, since parsing a whole collection takes long."""
    head, *found = re.split(r"(?m)^[ \t]*X:[ \t]*(\d+).*", text)
    place = choose(path, [int(number) for number in found[::2]] or [1], tune)
    if found:  # of what comes before the first tune, fields and directives hold for all
        shared = re.findall(r"(?m)^(?:[A-Z]:|%(?!abc)).*\n", head)
        text = "".join(shared) + "X:1" + found[2 * place + 1]
    if ended := re.search(_UP_TO_A_BLANK_LINE, text):
        text, rest = text[: ended.end()], text[ended.end() :]
        if "|" in rest:
            warn(f"a blank line ends the tune in {path}, but bars follow")
    if re.search(r"(?i)!(D\.[CS]\.\w*|da(capo|coda))!", text):
        warn(f"{path} is read without its da capo or dal segno")
    return _respelled(text, path)


def _respelled(text: str, path: Path) -> str:
    fields = re.findall(_FIELD, text)
    # A NUL stands for each field, so that the music can be respelled as one text.
    music = re.sub(_SILENT, "", re.sub(_FIELD, "\0", text)).replace("x", "z")
    for forms, where in ((_UNSUPPORTED_FIELDS, text), (_UNSUPPORTED_NOTES, music)):
        for what, form in forms.items():
            if "K:" in text and re.search(form, where):  # with no key it is not ABC at all
                raise BadValue(f"{path} has {what}, which is not supported: export it as MIDI")
    reach = re.search(r"propagate-accidentals +(\w+)", text)
    music = _with_accidentals(music, reach[1] if reach else "pitch")
    text = re.sub("\0", lambda _: fields.pop(0), music)
    # Without two plain bar lines music21 makes no bars, and so loses the repeats.
    return text.rstrip() + "\n| |\n" if ":|" in text else text


def _with_accidentals(music: str, reach: str) -> str:
    """Write each accidental on the rest of its bar, and on a note tied over the bar line."""
    held: dict[str, str] = {}
    tied: dict[str, str] = {}

    def spell(token: re.Match[str]) -> str:
        if token["bar"]:
            held.clear()
            return token[0]
        pitch = token["pitch"]
        scope = pitch if reach == "octave" else pitch[0].upper()
        if token["sign"] and reach != "not":
            held[scope] = token["sign"]
        carried = tied.pop(pitch, "")
        sign = token["sign"] or carried or held.get(scope, "")
        if token["tie"]:
            tied[pitch] = sign
        return sign + pitch

    return re.sub(_TOKEN, spell, music)
