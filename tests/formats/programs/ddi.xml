<?xml version="1.0" encoding="UTF-8"?>
<codeBook xmlns="ddi:codebook:2_5">
  <fileDscr ID="F1"><fileTxt><fileName>survey.dat</fileName></fileTxt></fileDscr>
  <dataDscr>
    <var name="ID"><location StartPos="1" EndPos="3"/><labl>Person</labl><varFormat type="character"/></var>
    <var name="SEX"><location StartPos="4" width="1"/><labl>Respondent's sex</labl>
      <catgry><catValu>1</catValu><labl>Male</labl></catgry>
      <catgry><catValu>2</catValu><labl>Female</labl></catgry>
      <catgry missing="Y"><catValu>9</catValu><labl><![CDATA[Don't know]]></labl></catgry>
    </var>
    <var name="DX"><location StartPos="5" EndPos="10"/><labl>Diagnosis</labl><varFormat type="character"/></var>
    <var name="AGE" intrvl="contin"><location StartPos="11" EndPos="13"/><labl>Age in years</labl>
      <invalrng><range min="998" max="999"/></invalrng>
      <sumStat type="mean">66.5</sumStat>
      <catgry><catValu>998</catValu><labl>Not stated</labl></catgry>
      <catgry><catValu>999</catValu><labl>Not stated</labl></catgry>
    </var>
    <var name="WT" dcml="2"><location StartPos="14" EndPos="18"/><labl>Weight (kg)</labl></var>
  </dataDscr>
</codeBook>
