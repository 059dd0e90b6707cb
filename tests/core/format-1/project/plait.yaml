derived:
  pulse_pressure: SBP - DBP
