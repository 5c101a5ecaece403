"""The built-in lab tests: their LOINC codes in blood, their units, and what converts to them."""

from typing import NamedTuple


class LabTest(NamedTuple):
    """`factors` turn other units into `unit`. The first of `loinc` is the one that is written."""

    unit: str
    loinc: str
    factors: dict[str, float]


def _mass(molar_mass: float) -> dict[str, float]:
    """To mg/dL."""
    return {"mmol/L": molar_mass / 10, "umol/L": molar_mass / 10_000, "mg/L": 0.1, "g/L": 100}


MMHG_PER_KPA = 7.50062
PRESSURE_FACTORS = {"kPa": MMHG_PER_KPA, "torr": 1.0}
_ION = {"meq/L": 1.0}
_ENZYME = {"[IU]/L": 1.0, "ukat/L": 60.0}
# Beside a cell count, G/L is giga and not grams.
_CELLS = {"10*9/L": 1.0, "G/L": 1.0, "/nL": 1.0, "/uL": 0.001, "10*6/L": 0.001}
_TROPONIN = {"ug/L": 1.0, "ng/L": 0.001, "pg/mL": 0.001}

LAB_TESTS = {
    "albumin": LabTest("g/dL", "1751-7 61151-7 61152-5", {"g/L": 0.1}),
    "alkaline_phosphatase": LabTest("U/L", "6768-6", _ENZYME),
    "alt": LabTest("U/L", "1742-6 1743-4 1744-2", _ENZYME),
    "anion_gap": LabTest("mmol/L", "33037-3 10466-1", _ION),
    "ast": LabTest("U/L", "1920-8 30239-8", _ENZYME),
    "base_excess": LabTest("mmol/L", "11555-0 1925-7", _ION),
    "bicarbonate": LabTest("mmol/L", "1963-8 1959-6 1960-4 14627-4 2028-9", _ION),
    "bilirubin": LabTest("mg/dL", "1975-2 14631-6 42719-5", _mass(584.66)),
    "calcium": LabTest("mg/dL", "17861-6 2000-8 49765-1", _mass(40.078) | {"meq/L": 2.0039}),
    "chloride": LabTest("mmol/L", "2075-0 2069-3", _ION),
    "creatinine": LabTest("mg/dL", "2160-0 14682-9 38483-4 59826-8 21232-4", _mass(113.12)),
    "crp": LabTest("mg/L", "1988-5 30522-7", {"mg/dL": 10.0}),
    "fibrinogen": LabTest("mg/dL", "3255-7 48664-7", {"g/L": 100.0}),
    "glucose": LabTest(
        "mg/dL", "2345-7 2339-0 14749-6 15074-8 41653-7 14743-9 2340-8 1554-5", _mass(180.16)
    ),
    "hematocrit": LabTest("%", "4544-3 20570-8 48703-3", {"L/L": 100.0}),
    # Moles of haemoglobin are of the monomer, as Dutch and Danish labs report them.
    "hemoglobin": LabTest(
        "g/dL", "718-7 20509-6 30313-1 59260-0 30350-3 14775-1", {"g/L": 0.1, "mmol/L": 1.6114}
    ),
    "inr": LabTest("1", "6301-6 34714-6", {"": 1.0, "INR": 1.0, "ratio": 1.0}),
    "ionized_calcium": LabTest("mmol/L", "1994-3 1995-0", {"mg/dL": 0.24951, "meq/L": 0.5}),
    "lactate": LabTest(
        "mmol/L", "2524-7 32693-4 2518-9 2519-7 14118-4 59032-3 30242-2", _ION | {"mg/dL": 0.11101}
    ),
    "magnesium": LabTest("mg/dL", "19123-9 2601-3", _mass(24.305) | {"meq/L": 1.21525}),
    "pco2": LabTest("mm[Hg]", "2019-8 11557-6", PRESSURE_FACTORS),
    "ph": LabTest("[pH]", "2744-1 11558-4", {"": 1.0, "1": 1.0, "units": 1.0, "pH units": 1.0}),
    "phosphate": LabTest("mg/dL", "2777-1 14879-1", _mass(30.974)),
    "platelets": LabTest("10*3/uL", "777-3 26515-7 778-1", _CELLS),
    "po2": LabTest("mm[Hg]", "2703-7 11556-8", PRESSURE_FACTORS),
    "potassium": LabTest("mmol/L", "2823-3 6298-4 32713-0 39789-3", _ION),
    "ptt": LabTest("s", "14979-9 3173-2", {}),
    "sodium": LabTest("mmol/L", "2951-2 2947-0 32717-1 39791-9", _ION),
    "troponin_i": LabTest("ng/mL", "10839-9 42757-5 89579-7 49563-0", _TROPONIN),
    "troponin_t": LabTest("ng/mL", "6598-7 67151-1 48425-3", _TROPONIN),
    # A mole of urea has two of nitrogen.
    "urea_nitrogen": LabTest("mg/dL", "3094-0 6299-2 14937-7 22664-7 72903-8", _mass(28.014)),
    "wbc": LabTest("10*3/uL", "6690-2 26464-8 804-5", _CELLS),
}
