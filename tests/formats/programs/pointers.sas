PROC FORMAT;
  VALUE SEXF 1='Male' 2='Female' 9="Don't know";
  VALUE AGEF 0-120=[3.] 998,999='Not stated';
  VALUE $DXF "008.45"="Infection; gut" "250.00"="Other" "V70.0"="Other";
DATA survey;
  INFILE 'survey.dat' LRECL=18 TRUNCOVER;
  ATTRIB ID LENGTH=$3 LABEL="Person"
         SEX LABEL="Respondent's sex" FORMAT=SEXF.;
  INPUT @1 ID $CHAR3. @4 SEX 1. DX $6. /* no gap */ AGE 3. @14 WT 5.2;
  LABEL DX='Diagnosis' AGE='Age in years' WT='Weight (kg)';
  FORMAT DX $DXF. AGE AGEF3.;
RUN;
