"""The built-in codes of pressures, vital signs and alarms.

MDC is ISO/IEEE 11073-10101. Keys are `SYSTEM:code`, or a local code in capitals.
"""

from streams.events import Source

MDC_EVENTS = range(3 << 16, 4 << 16)  # the third partition

# Each family's source, and its systolic, diastolic and mean. Two lines are two families.
PRESSURES: dict[str, tuple[Source | None, str, str, str]] = {
    "abp": ("arterial", "MDC:150037 ABPS", "MDC:150038 ABPD", "MDC:150039 ABPM"),
    "art": ("arterial", "MDC:150033 ARTS", "MDC:150034 ARTD", "MDC:150035 ARTM"),
    "aortic": ("arterial", "MDC:150029", "MDC:150030", "MDC:150031"),
    "femoral": ("arterial", "MDC:192701", "MDC:192702", "MDC:192703"),  # Philips's FAP
    "brachial": ("arterial", "MDC:192705", "MDC:192706", "MDC:192707"),  # Philips's BAP
    "invasive": ("arterial", "LN:76215-3", "LN:76213-8", "LN:76214-6"),
    "cuff": (
        "cuff",
        "MDC:150021 MDC:150301 LN:76534-7 NBPS NIBPS",
        "MDC:150022 MDC:150302 LN:76535-4 NBPD NIBPD",
        "MDC:150023 MDC:150303 LN:76536-2 NBPM NIBPM",
    ),
    "unstated": (
        None,
        "MDC:150017 LN:8480-6 SCT:271649006 SYS SBP",
        "MDC:150018 LN:8462-4 SCT:271650006 DIA DBP",
        "MDC:150019 LN:8478-0 SCT:6797001 MAP MBP",
    ),
}
# The panels in which a mean with no method is the systemic one, and the method that they give.
SYSTEMIC_PANELS: dict[str, Source | None] = {
    **dict.fromkeys(("MDC:150020", "MDC:150300"), "cuff"),
    **dict.fromkeys(("MDC:150032", "MDC:150036"), "arterial"),
    **dict.fromkeys(("MDC:150016", "SCT:75367002", "SCT:364090009", "SCT:6797001"), None),
    **dict.fromkeys(("LN:85354-9", "LN:55284-4", "LN:35094-2", "LN:8478-0"), None),
    **dict.fromkeys(("LN:85353-1", "LN:8716-3", "LN:34565-2"), None),  # vital signs
}
# Pulmonary, atrial, venous and ventricular pressures, which may carry the code of a plain mean.
OTHER_PRESSURES = frozenset(
    [f"MDC:{code}" for code in range(150044, 150112)]
    + [f"LN:{code}" for code in ("76284-9", "8414-5", "60996-6", "8400-4", "60985-9")]
    + [f"SCT:{code}" for code in ("250767002", "276755008", "71420008", "81040000")]
)

# The measures after which limit alarms are named. The first code is the one that is written.
VITALS = {
    "HR": "MDC:147842 MDC:149530 MDC:149522 MDC:149546 MDC:149514 LN:8867-4 LN:8889-8 HR PR PULSE",
    "SPO2": "MDC:150456 LN:59408-5 SPO2",
    "RESP": "MDC:151562 MDC:151578 MDC:151570 MDC:151594 MDC:151552 LN:9279-1 RR RESP",
    "TEMP": "MDC:150344 MDC:150364 MDC:188424 MDC:188436 LN:8310-5 LN:8331-1 TEMP",
    "ETCO2": "MDC:151708 MDC:151712 LN:19889-5 ETCO2",
    "CVP": "MDC:150087 MDC:150084 LN:60985-9 CVP",
    "PAP_SYS": "MDC:150045 LN:8440-0",
    "PAP_DIA": "MDC:150046 LN:8385-7",
    "PAP_MEAN": "MDC:150047 LN:8414-5",
    "PVC": "MDC:148066 MDC:148065",
}
# Height, weight, body mass index and inhaled oxygen: charted, but neither labs nor signs of life.
CHARTED = frozenset(
    f"LN:{code}" for code in ("8302-2", "29463-7", "3141-9", "39156-5", "3150-0", "3151-8")
)

# Vendors number some events differently, so the reference id is looked up first.
HIGH, LOW, HEARTBEAT = "HIGH", "LOW", "HEARTBEAT"
EVENTS: dict[str, tuple[tuple[int, str], ...]] = {
    HIGH: ((196648, "HI"), (196650, "HI_GT_LIM"), (196652, "HI_VAL_GT_LIM")),
    LOW: ((196670, "LO"), (196672, "LO_LT_LIM"), (196674, "LO_VAL_LT_LIM")),
    HEARTBEAT: ((196614, "ACTIVE"),),
    "APNEA": ((199680, "APNEA"), (199892, "VENT_RESP_APNEA_15_SEC")),
    "ASYSTOLE": ((199684, "ECG_ASYSTOLE"),),
    "BIGEMINY": ((199690, "ECG_BIGEM"),),
    "BRADY": ((199932, "ECG_BRADY"), (199692, "ECG_SINUS_BRADY"), (199694, "ECG_BRADY_EXTREME")),
    "PAUSE": ((199716, "ECG_PAUSE"),),
    "IRREGULAR_RHYTHM": ((199726, "ECG_RR_IRREG"), (199766, "ECG_CARD_BEAT_RATE_IRREG")),
    "TACHY": ((199728, "ECG_TACHY"), (199870, "ECG_SINUS_TACHY"), (199730, "ECG_TACHY_EXTREME")),
    "TRIGEMINY": ((199734, "ECG_TRIGEM"), (199844, "ECG_V_TRIGEM")),
    "AFIB": ((199736, "ECG_ATR_FIB"),),
    "VFIB": ((199806, "ECG_V_FIB"),),
    "PVC": ((199812, "ECG_V_P_C"),),
    "R_ON_T": ((199814, "ECG_V_P_C_RonT"),),
    "COUPLET": ((199818, "ECG_V_P_C_PAIR"),),
    "VTACH": ((199832, "ECG_V_TACHY"),),
    "NONSUSTAINED_VTACH": ((199834, "ECG_V_TACHY_NON_SUST"),),
    "DESAT": ((199854, "DESAT"),),
    "AFLUTTER": ((199884, "ECG_ATR_FLUT"),),
    "LEADS_OFF": ((196882, "LEADS_OFF"), (196880, "LEAD_OFF"), (196876, "LEAD_DISCONN")),
    "SENSOR_OFF": ((196916, "SENSOR_DISCONN"), (196944, "XDUCR_DISCONN")),
    "SENSOR_FAULT": ((196918, "SENSOR_MALF"), (196920, "SENSOR_PROB"), (196946, "XDUCR_MALF")),
    "LINE_OCCLUDED": ((196940, "FLUID_LINE_OCCL"),),
}
# These are technical even where a vendor calls them physiological.
TECHNICAL = frozenset({"LEADS_OFF", "SENSOR_OFF", "SENSOR_FAULT"})
# The technical alarm that stands for any device reading other than a mean pressure.
SIGN_OF_LIFE = "DEVICE_READING"

ALARM_CODE = "MDC:196616"
ALARM_ATTRIBUTES = {
    "MDC:68480": "source",
    "MDC:68164": "source",
    "MDC:68481": "phase",
    "MDC:68165": "phase",
    "MDC:68482": "state",
    "MDC:68166": "state",
    "MDC:68484": "priority",
    "MDC:68485": "type",
}
PRIORITIES = {"PN": "none", "PL": "low", "PM": "medium", "PH": "high"}
