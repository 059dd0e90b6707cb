/* Reads the survey; it's fixed width. */
libname OUT ".";
filename RAW "C:\data\survey.dat";
* A comment with an apostrophe's trouble;
%let year = 2020;

proc format cntlout = OUT.formats;
value SEX_f
  1 = "Male"
  2 = 'Female'
  9 = "Don't know"
;
value AGE_f (default=20)
  low-<18 = "Child"
  18 - 120 = "Adult"
  998-999 = 'Not stated'
  other = "Wrong"
;
value $ DX_f '008.45' = 'Infection; gut'
  '250.00', 'V70.0' = 'Other';
run;

data OUT.survey;
infile RAW pad missover lrecl=18;
input
  ID  $ 1-3
  SEX   4
  DX  $ 5 - 10
  AGE   11-13
  WT    14-18 .2
;
label ID = "Person" SEX = 'Respondent''s sex'
  DX = "Diagnosis"
  AGE = Age in years
  WT = "Weight (kg)";
format SEX SEX_f. AGE AGE_f. DX $DX_f. WT 6.2;
run;
