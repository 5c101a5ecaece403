"""The simulated ward's alarms and lab tests, and the combinations planted in it."""

from typing import NamedTuple


class AlarmKind(NamedTuple):
    """An alarm, how often it sounds for no reason, and the values that it reports."""

    false_per_day: float
    low: float = float("nan")
    high: float = float("nan")
    technical: bool = False


class LabKind(NamedTuple):
    """A test, its normal range, and the share of routine results that fall outside it."""

    unit: str
    low: float
    high: float
    decimals: int
    abnormal: float = 0.1


class Combination(NamedTuple):
    """Alarms that sound, and a test that comes back high, in the hours before a code blue."""

    alarms: tuple[str, str]
    high_lab: str


# As on a real ward, most of the noise is ectopic beats and loose sensors.
ALARMS = {
    "PVC": AlarmKind(110),
    "IRREGULAR_HR": AlarmKind(45),
    "ST_CHANGE": AlarmKind(30),
    "LEADS_OFF": AlarmKind(30, technical=True),
    "SPO2_SENSOR_OFF": AlarmKind(35, technical=True),
    "BP_SYS_HIGH": AlarmKind(14, 181, 210),
    "NIBP_SYS_HIGH": AlarmKind(8, 181, 210),
    "RESP_LOW": AlarmKind(2, 0, 7),
    "TEMP_HIGH": AlarmKind(2, 38.4, 39.5),
    "TEMP_LOW": AlarmKind(0.3, 34, 35.4),
    "HR_HIGH": AlarmKind(2, 111, 150),
    "HR_LOW": AlarmKind(2, 32, 49),
    "RESP_HIGH": AlarmKind(2, 27, 40),
    "SPO2_LOW": AlarmKind(2, 78, 91),
    "BP_SYS_LOW": AlarmKind(1, 70, 89),
    "BP_DIA_LOW": AlarmKind(1, 33, 44),
    "BP_MEAN_LOW": AlarmKind(1, 50, 64),
    "NIBP_SYS_LOW": AlarmKind(1, 70, 89),
    "NIBP_MEAN_LOW": AlarmKind(1, 50, 64),
}

LABS = {
    "sodium": LabKind("mmol/L", 135, 146, 0),
    "potassium": LabKind("mmol/L", 3.5, 5.1, 1, abnormal=0.03),
    "chloride": LabKind("mmol/L", 97, 108, 0),
    "bicarbonate": LabKind("mmol/L", 22, 29, 0),
    "urea_nitrogen": LabKind("mg/dL", 7, 22, 0),
    "creatinine": LabKind("mg/dL", 0.5, 1.3, 2),
    "glucose": LabKind("mg/dL", 70, 180, 0),
    "calcium": LabKind("mg/dL", 8.5, 10.3, 1),
    "hemoglobin": LabKind("g/dL", 12, 16.7, 1),
    "wbc": LabKind("10*3/uL", 4, 11, 1),
    "platelets": LabKind("10*3/uL", 150, 400, 0),
    "ph": LabKind("[pH]", 7.35, 7.45, 2, abnormal=0.05),
    "pco2": LabKind("mm[Hg]", 35, 45, 0, abnormal=0.03),
    "lactate": LabKind("mmol/L", 0.5, 2, 1, abnormal=0.03),
}

PLANTED = {
    "shock": Combination(("HR_HIGH", "BP_SYS_LOW"), "lactate"),
    "respiratory failure": Combination(("SPO2_LOW", "RESP_HIGH"), "pco2"),
    "hyperkalaemia": Combination(("HR_LOW", "BP_DIA_LOW"), "potassium"),
}
