"""The terms of cartridges: the Health Analytics Ontology's where it has one, and otherwise Plait's."""

PREFIXES = {
    "dct": "http://purl.org/dc/terms/",
    "hao": "https://purl.org/heals/hao/",
    "ncit": "http://purl.obolibrary.org/obo/NCIT_",
    "obcs": "http://purl.obolibrary.org/obo/OBCS_",
    "obi": "http://purl.obolibrary.org/obo/OBI_",
    "plait": "urn:plait:",
    "prov": "http://www.w3.org/ns/prov#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sio": "http://semanticscience.org/resource/",
    "stato": "http://purl.obolibrary.org/obo/STATO_",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}

# Each input cartridge's class, and the keys of a study that it holds. Any of them may also define variables.
INPUTS = {
    "response": ("hao:ResponseCartridge", ("response", "family", "controls")),
    "cohort": ("hao:CohortCartridge", ("data", "design", "include")),
    "risk-factors": ("hao:RiskFactorCartridge", ("exposures",)),
    "parameters": (
        "hao:ParametersCartridge",
        ("cadres", "lambda_d", "lambda_w", "alpha_d", "alpha_w", "gamma",
         "steps", "starts", "inference", "fdr", "threshold", "seed", "small_count"),
    ),
}  # fmt: skip
DEFINITIONS = ("derive", "variables")
KEYED = (*DEFINITIONS, "levels")  # settings whose keys are the user's own names

# The class of the node that holds a setting or a result.
CLASSES = {
    "response": "hao:TargetVariable",
    "family": "sio:Model",
    "controls": "obcs:0000039",
    "numeric": "stato:0000251",
    "categorical": "stato:0000252",
    "exposures": "hao:RiskFactorCategory",
    "columns": "hao:StudyVariable",
    "transform": "obi:0200000",
    "standardize": "hao:Standardization",
    "include": "hao:Condition",
    "derive": "sio:Definition",
    "variables": "stato:0000258",
    "cadres": "hao:CadreCount",
    "lambda_d": "hao:RegularizationStrengthD",
    "lambda_w": "hao:RegularizationStrengthW",
    "alpha_d": "hao:ElasticNetMixingWeightD",
    "alpha_w": "hao:ElasticNetMixingWeightW",
    "gamma": "hao:Sharpness",
    "steps": "hao:TMax",
    "threshold": "hao:Threshold",
    "exposure": "ncit:C17103",
    "subpopulation": "hao:CadreIndex",
    "n": "stato:0000088",
    "estimate": "hao:Estimate",
    "se": "stato:0000562",
    "p": "obi:0000175",
    "mean": "sio:Mean",
    "sd": "sio:StandardDeviation",
}


def class_of(key: str) -> str:
    return CLASSES.get(key, f"plait:{key}")


def expanded(term: str) -> str:
    prefix, name = term.split(":")
    return PREFIXES[prefix] + name
