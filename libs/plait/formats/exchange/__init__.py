"""Other harmonization tools' tables of links and recodes."""
