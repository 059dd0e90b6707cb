"""Everyday vocabulary of health surveys and cohorts that general text models know poorly."""


def _table(text: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in text.split(","))


ABBREVIATIONS = _table("""
    a1c a1c glycated hemoglobin, acr albumin creatinine ratio, ave average, bl baseline,
    fev1 fev1 forced expiratory volume in 1 second, il interleukin, md doctor, mets metastasis,
    spo2 oxygen saturation, sao2 oxygen saturation, ur urine, path pathologic, clin clinical, diag diagnosis,
    abd abdominal, abi ankle brachial index, afib atrial fibrillation, ahi apnea hypopnea index, alb albumin,
    alc alcohol, alp alkaline phosphatase, alt alanine aminotransferase, amt amount, ast aspartate aminotransferase,
    avg average, bf breastfeeding, bmd bone mineral density, bmi body mass index, bnp brain natriuretic peptide,
    bp blood pressure, bpm beats per minute, bsa body surface area, bun blood urea nitrogen, bw birth weight,
    cabg coronary artery bypass graft, cac coronary artery calcium, cad coronary artery disease,
    cbc complete blood count, chd coronary heart disease, chf congestive heart failure, chol cholesterol,
    cig cigarette, cigs cigarettes, circ circumference, ckd chronic kidney disease, cnt count, cnty county,
    conc concentration, copd chronic obstructive pulmonary disease, creat creatinine, crp c reactive protein,
    cva stroke, cvd cardiovascular disease, dbp diastolic blood pressure, dept department, diab diabetes,
    dias diastolic, diast diastolic, dm diabetes, dob date of birth, dod date of death, dvt deep vein thrombosis,
    dx diagnosis, ecg electrocardiogram, edu education, educ education, egfr estimated glomerular filtration rate,
    ekg electrocardiogram, etoh alcohol, fam family, fbg fasting blood glucose, fbs fasting blood glucose,
    fev forced expiratory volume, fpg fasting plasma glucose, freq frequency, fu follow up,
    fvc forced vital capacity, gfr glomerular filtration rate, ggt gamma glutamyl transferase, gluc glucose,
    hb hemoglobin, hba1c a1c glycated hemoglobin, hbp high blood pressure, hct hematocrit,
    hdl hdl high density lipoprotein, hf heart failure, hgb hemoglobin, hgt height, hh household, hhld household,
    hisp hispanic, hosp hospital, hrs hours, hrt hormone replacement therapy, ht height, htn hypertension,
    hx history, icu intensive care unit, id identifier, ihc immunohistochemistry, imt intima media thickness,
    ldl ldl low density lipoprotein, lmp last menstrual period, lv left ventricular,
    lvef left ventricular ejection fraction, lvh left ventricular hypertrophy, max maximum,
    mch mean corpuscular hemoglobin, mchc mean corpuscular hemoglobin concentration, mcv mean corpuscular volume,
    meds medications, mi myocardial infarction, mins minutes, mmse mini mental state examination, mo month,
    mos months, mpv mean platelet volume, mth month, mths months, nbr number, nicu neonatal intensive care unit,
    num number, ogtt oral glucose tolerance test, pct percent, plt platelet count, preg pregnancy, prev previous,
    psa prostate specific antigen, ptca coronary angioplasty, qol quality of life, qty quantity,
    rbc red blood cell count, rdi respiratory disturbance index, rdw red cell distribution width,
    rx prescription, sbp systolic blood pressure, ses socioeconomic status, sgot aspartate aminotransferase,
    sgpt alanine aminotransferase, smk smoking, sys systolic, syst systolic, tc total cholesterol,
    tg triglycerides, tia transient ischemic attack, tot total, trig triglycerides,
    tsh thyroid stimulating hormone, tx treatment, vte venous thromboembolism, wbc white blood cell count,
    wgt weight, whr waist hip ratio, wk week, wks weeks, wt weight, yob year of birth, yr year, yrs years
""")

# Spellings of one word.
SYNONYMS = _table("""
    gender sex, mom mother, mum mother, maternal mother, dad father, paternal father, baby infant, newborn infant,
    haemoglobin hemoglobin, tumour tumor, anaemia anemia, caesarean cesarean, oedema edema, girth circumference,
    stature height, glycosylated glycated, urinary urine, physician doctor, pathological pathologic,
    malignancy cancer, gestational gestation, first 1, second 2, third 3, fourth 4, fifth 5,
    one 1, two 2, three 3, four 4, five 5, six 6, seven 7, eight 8, nine 9, ten 10, eleven 11, twelve 12,
    birthweight birth weight
""")

# Lay and clinical phrases for one thing, and the phrase that stands for them all.
PHRASES = {
    phrase: usual
    for usual, others in {
        "myocardial infarction": "heart attack",
        "hypertension": "high blood pressure, hypertensive, raised blood pressure, elevated blood pressure",
        "gestational": "pregnancy associated, pregnancy induced",
        "diabetes": "high blood sugar, diabetes mellitus, diabetic",
        "blood glucose": "blood sugar",
        "stroke": "cerebrovascular accident, brain attack",
        "transient ischemic attack": "mini stroke, ministroke",
        "heart failure": "cardiac failure",
        "bypass graft": "bypass surgery, bypass operation",
        "angioplasty": "percutaneous coronary intervention, balloon dilation",
        "kidney": "renal",
        "liver": "hepatic",
        "recurrence": "reoccur, reoccurrence, relapse, recurred",
        "secondhand smoke": "second hand smoke, environmental tobacco smoke, passive smoking, passive smoke",
        "neutrophils": "segs, polys, polymorphonuclear leukocytes",
        "white blood cell": "leukocyte, leukocytes, leucocyte, leucocytes",
        "red blood cell": "erythrocyte, erythrocytes",
        "platelet": "thrombocyte, thrombocytes",
        "heart rate": "pulse rate",
        "shortness of breath": "dyspnea, dyspnoea, breathlessness",
        "place of birth": "birthplace",
        "date of birth": "birthdate, birth date",
        "education": "schooling, educational attainment",
        "postal code": "zip code, zipcode, postcode",
    }.items()
    for phrase in others.split(", ")
}

# Words that say little about what was measured.
WEAK_WORDS = frozenset(
    """value result level measure measurement reading calculated derived detail participant subject respondent
    patient variable question item data status type ever told doctor diagnosed diagnosis said self report reported
    history original visit""".split()  # noqa: SIM905
)

# A variable can be about a subject without being its measurement: its flag, its medicine, its date.
ROLES = {
    "remark": r"flag|flg|imput(ed|ation)|notes?|comments?|specify|specified|character results?|dataset|source of",
    "remedy": r"medications?|medicines?|med|drugs?|pills?|took|taking|prescri\w+|anti\w{5,}s|agents?",
    "kin": r"sibs?|siblings?|brothers?|sisters?|sons?|daughters?|kids|relatives?|parents?|family history",
    "when": r"age (at|when|first|diagnosed|started|stopped)|how old|(date|year|month|day) (of|when)|time (to|of)|when",
    "derived": r"ratio|change|difference|predicted|percentile|z ?score",
    "grouped": r"recoded?|categor(y|ies|ical|ized)|grouped|groups?|binary|quartiles?|quintiles?|tertiles?",
}

# Near twins differ by one word of a line. Words joined by / are on one side.
CONTRASTS = tuple(
    tuple(frozenset(side.split("/")) for side in line.split())
    for line in (
        "mother father infant/child spouse/partner/husband/wife sister brother son daughter",
        "systolic diastolic",
        "left right",
        "upper lower",
        "male/men/boy female/women/girl",
        "ever/lifetime now/current/currently former/formerly",
        "minimum maximum average/mean median",
        "before/pre/prior during after/post",
        "start/started/began/begin/onset stop/stopped/quit/end/ended",
        "alive/living dead/death/died",
        "hdl ldl vldl",
        "urine/urinary blood/serum/plasma saliva",
        "height weight waist hip",
        "arm leg thigh calf head ankle waist hip",
        "sitting/seated standing supine/lying/recumbent",
        "hour day/daily week/weekly month/monthly year/yearly/annual",
        "weekday weekend",
        "monday tuesday wednesday thursday friday saturday sunday",
        "residence occurrence",
        "state county city region",
        "clinical pathologic/pathological",
        "personal household family",
        "measured self",
        "cigarette cigar pipe",
        "beer wine liquor/spirit",
        "physical mental",
        "date/day time",
        "interview examination/exam",
        "white black red green orange yellow",
        "age race sex education income marital",
    )
)

# For each word, the lines of CONTRASTS that name it, and its place in them.
SIDES = {
    word: [(line, place) for line, sides in enumerate(CONTRASTS) for place, side in enumerate(sides) if word in side]
    for word in {word for sides in CONTRASTS for side in sides for word in side}
}

STOP_WORDS = frozenset(
    """a an and any are as at be been by did do does for from had has have how in is it of on or s that the their
    this to was were what when which with you your""".split()  # noqa: SIM905
)


def singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui" else word
