* Reads the survey
set more off
clear
quietly infix            ///
  str     ID   1-3       ///
  byte    SEX  4-4       ///
  str     DX   5-10      /// the main one
  int     AGE  11-13     ///
  double  WT   14-18     ///
  using `"survey.dat"'

replace WT = WT / 100
format WT %6.2f

label var ID  `"Person"'
label variable SEX "Respondent's sex"
la var DX  "Diagnosis" // ICD-9
label var AGE "Age in years"
label var WT  `"Weight (kg)"'

label define sex_lbl 1 `"Male"'
label define sex_lbl 2 `"Female"', add
#delimit ;
label define sex_lbl
  9 "Don't know", modify;
label values AGE age_lbl;
label define age_lbl 998 "Not stated"
  999 "Not stated";
#delimit cr
label values SEX sex_lbl
