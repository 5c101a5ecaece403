"""Tokens and patterns in clinical words. A name that is not known here is shown as it came."""

from streams.code_blue.tokens import Pattern, Token

_VITALS = {
    "HR": "heart rate",
    "RESP": "respiratory rate",
    "SPO2": "SpO2",
    "TEMP": "temperature",
    "ETCO2": "end-tidal CO2",
    "CVP": "central venous pressure",
    "PVC": "rate of ectopic beats",
    "PAP_SYS": "pulmonary systolic pressure",
    "PAP_DIA": "pulmonary diastolic pressure",
    "PAP_MEAN": "pulmonary mean pressure",
    "BP_SYS": "systolic pressure",
    "BP_DIA": "diastolic pressure",
    "BP_MEAN": "mean pressure",
    "NIBP_SYS": "cuff systolic pressure",
    "NIBP_DIA": "cuff diastolic pressure",
    "NIBP_MEAN": "cuff mean pressure",
}
_ALARMS = {
    f"{vital}_{side.upper()}": f"{side} {words}"
    for vital, words in _VITALS.items()
    for side in ("high", "low")
} | {
    "AFIB": "atrial fibrillation",
    "AFLUTTER": "atrial flutter",
    "APNEA": "apnea",
    "BRADY": "bradycardia",
    "DESAT": "desaturation",
    "IRREGULAR_RHYTHM": "irregular rhythm",
    "NONSUSTAINED_VTACH": "non-sustained ventricular tachycardia",
    "PVC": "ectopic beats",
    "TACHY": "tachycardia",
    "VTACH": "ventricular tachycardia",
}
_TESTS = {
    "ph": "pH",
    "po2": "pO2",
    "pco2": "pCO2",
    "wbc": "white cell count",
    **{name: name.upper() for name in ("alt", "ast", "inr", "ptt")},
}
_FLAGS = {"H": "high", "L": "low", "A": "abnormal"}


def pattern_text(pattern: Pattern) -> str:
    return " + ".join(map(token_text, pattern))


def token_text(token: Token) -> str:
    if token.kind == "alarm":
        name = _ALARMS.get(token.name.upper(), f"{token.name} alarm")
        return f"{name} ({_range_text(token)})" if token.bounded else name
    test = _TESTS.get(token.name.lower(), token.name.replace("_", " "))
    if token.flag:
        return f"{_FLAGS[token.flag]} {test}"
    if token.kind == "measured":
        return f"{test} was measured"
    if token.kind == "change":
        return f"{'rising' if token.bounds[0] > 0 else 'falling'} {test}"
    return f"{test} {_range_text(token)}"


def _range_text(token: Token) -> str:
    unit = f" {token.unit}" if token.unit and token.unit != "[pH]" else ""
    if token.below is None:
        return f"{token.at_least:g}{unit} or more"
    if token.at_least is None:
        return f"below {token.below:g}{unit}"
    return f"{token.at_least:g} to {token.below:g}{unit}"
