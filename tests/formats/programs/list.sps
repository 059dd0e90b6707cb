* Reads the survey; it's fixed width.
FILE HANDLE raw / NAME="survey.dat" /LRECL=18.
DATA LIST FILE=raw FIXED RECORDS=1 /
  ID 1-3 (A)  SEX 4
  DX 5-10 (A) AGE 11 - 13
  WT 14-18 (2)
.
VARIABLE LABELS
  ID "Person" /
  SEX 'Respondent''s sex'
  DX "Diag" +
     "nosis"
  AGE "Age in years" /* as reported */
  WT "Weight (kg)"
.
VALUE LABELS
  /SEX 1 "Male" 2 "Female"
  /AGE 998 'Not stated' 999 'Not stated'
  /DX '008.45' 'Infection; gut' '250.00' 'Other' 'V70.0' 'Other'
.
ADD VALUE LABELS SEX 9 "Don't know".
MISSING VALUES SEX (9) AGE (998 THRU HI).
EXECUTE.
