# Environmental exposures and prediabetic or worse glycohemoglobin.
# For NHANES column names. Each WT_* column holds the subsample weight of that panel's file in each cycle.
data: nhanes.parquet
design: {strata: SDMVSTRA, psu: SDMVPSU, weight: WTMEC2YR}
include: [RIDAGEYR >= 20]

response: prediabetes
controls:
  numeric: [RIDAGEYR, BMXBMI, INDFMPIR]
  categorical: [smoking, ALQ101, RIAGENDR, DMDMARTL, DMDEDUC2]

derive:
  prediabetes: LBXGH >= 5.7
  smoking: "'never' if SMQ020 == 2 else 'former' if SMQ040 == 3 else 'current'"
  log_creatinine: log(URXUCR)  # urine values depend on how dilute the sample is

variables:
  prediabetes: {label: prediabetes or worse}
  RIDAGEYR: {label: age}
  BMXBMI: {label: BMI}
  INDFMPIR: {label: income to poverty ratio}
  log_creatinine: {label: log urine creatinine}
  SMQ020: {missing: [7, 9]}
  SMQ040: {missing: [7, 9]}
  ALQ101: {label: 12 or more drinks in a year, levels: {1: yes, 2: no}, missing: [7, 9]}
  RIAGENDR: {label: sex, levels: {1: male, 2: female}}
  DMDMARTL:
    label: marital status
    levels: {1: married, 2: widowed, 3: divorced, 4: separated, 5: never married, 6: with a partner}
    missing: [77, 99]
  DMDEDUC2:
    label: education
    levels: {1: below 9th grade, 2: 9th to 11th grade, 3: high school, 4: some college, 5: college}
    missing: [7, 9]

cadres: [1, 2, 3]
threshold: 0.02

exposures:
  - name: blood metals
    columns: [LBXBCD, LBXBPB, LBXTHG, LBXIHG]
    transform: log
  - name: cotinine
    columns: [LBXCOT]
    transform: log
  - name: NNAL
    columns: [URXNAL]
    transform: log
    controls: {numeric: [log_creatinine]}
  - name: urine metals
    columns: [URXUBA, URXUCD, URXUCO, URXUCS, URXUMO, URXUPB, URXUSB, URXUTL, URXUTU, URXUUR, URXUHG]
    transform: log
    weight: WT_URINE_METALS
    controls: {numeric: [log_creatinine]}
  - name: arsenic
    columns: [URXUAS, URXUAB, URXUDMA, URXUMMA]
    transform: log
    weight: WT_ARSENIC
    controls: {numeric: [log_creatinine]}
  - name: PAH
    columns: [URXP01, URXP02, URXP03, URXP04, URXP05, URXP06, URXP07, URXP10, URXP17, URXP19]
    transform: log
    weight: WT_PAH
    controls: {numeric: [log_creatinine]}
  - name: phthalates
    columns: [URXCNP, URXCOP, URXMBP, URXMEP, URXMHP, URXMNP, URXMZP, URXMNM, URXMC1, URXMHH, URXMOH, URXMIB,
      URXECP]
    transform: log
    weight: WT_PHTHALATES
    controls: {numeric: [log_creatinine]}
  - name: phenols
    columns: [URXBPH, URXBP3, URXTRS, URXBUP, URXEPB, URXMPB, URXPPB]
    transform: log
    weight: WT_PHENOLS
    controls: {numeric: [log_creatinine]}
  - name: chlorophenols
    columns: [URX14D, URXOPP, URXDCB, URX1TB, URX3TB]
    transform: log
    weight: WT_CHLOROPHENOLS
    controls: {numeric: [log_creatinine]}
  - name: PFAS
    columns: [LBXPFOA, LBXPFOS, LBXPFHS, LBXMPAH, LBXPFDE, LBXPFHP, LBXPFNA, LBXPFUA]
    transform: log
    weight: WT_PFAS
  - name: phytoestrogens
    columns: [URXDAZ, URXDMA, URXEQU, URXETD, URXETL, URXGNS]
    transform: log
    weight: WT_PHYTOESTROGENS
    controls: {numeric: [log_creatinine]}
  - name: anions
    columns: [URXUP8, URXNO3, URXSCN]
    transform: log
    weight: WT_ANIONS
    controls: {numeric: [log_creatinine]}
  - name: organophosphates
    columns: [URXOP1, URXOP2, URXOP3, URXOP4, URXOP5]
    transform: log
    weight: WT_ORGANOPHOSPHATES
    controls: {numeric: [log_creatinine]}
  - name: blood VOC
    columns: [LBXV4C, LBXVBF, LBXVBM, LBXVBZ, LBXVCF, LBXVCM, LBXVDB, LBXVEB, LBXVME, LBXVOX, LBXVST, LBXVTO,
      LBXVXY, LBX2DF, LBXVFN, LBXNM]
    transform: log
    weight: WT_BLOOD_VOC
  - name: iodine
    columns: [URXUIO]
    transform: log
    weight: WT_IODINE
    controls: {numeric: [log_creatinine]}
  - name: acrylamide
    columns: [LBXACR, LBXGLY]
    transform: log
  - name: nutrients
    columns: [LBXALC, LBXBEC, LBXCBC, LBXCRY, LBXGTC, LBXLUZ, LBXLYC, LBXRPL, LBXRST, LBXVIA, LBXVIE, LBXB12,
      LBXVIC]
    transform: log
  - name: DEET
    columns: [URXDEA, URXDHD]
    transform: log
    weight: WT_DEET
    controls: {numeric: [log_creatinine]}
  - name: pyrethroids and herbicides
    columns: [URX24D, URXCPM, URXMAL, URXOPM, URXOXY, URXPAR, URXTCC]
    transform: log
    weight: WT_PYRETHROIDS_HERBICIDES
    controls: {numeric: [log_creatinine]}
  - name: caffeine
    columns: [URXMU1, URXMU2, URXMU3, URXMU4, URXMU5, URXMU6, URXMU7, URXMX1, URXMX2, URXMX3, URXMX4, URXMX5,
      URXMX6, URXMX7, URXAMU]
    transform: log
    weight: WT_CAFFEINE
    controls: {numeric: [log_creatinine]}
