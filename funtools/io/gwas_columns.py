"""Which column of a GWAS file is which. Each list of spellings is in order of preference."""

import re
from collections.abc import Mapping

from funtools.errors import DataError, UsageError
from funtools.feedback import listing
from funtools.io.dialect import header_key
from funtools.io.table import TextTable
from funtools.io.variants import CHROM_NAMES, ID_NAMES, POS_NAMES

SPELLINGS = {
    "snp": f"rsid rs_id hm_rsid rsids rs_number rs_numbers snp {' '.join(ID_NAMES)} marker snpname "
    "variant predictor markerid id_dbsnp49 oldid",
    "chr": f"{' '.join(CHROM_NAMES)} hg19chrc chromosomes chroms chro seqname seq",
    "bp": f"{' '.join(name for name in POS_NAMES if name != 'genpos')} bpos base_pair_position "
    "position_bp pos_b37 "
    "pos_b38 pos_grch37 pos_grch38 pos37 pos38 position37 position38 base_grch37 base_grch38 base ps genpos",
    "a1": "effect_allele ea tested_allele inc_allele coded_allele eff_allele a1 allele1 allele_b alt "
    "alt_allele alternative_allele alternative reference_allele",
    "a2": "other_allele non_effect_allele nea oa nonea dec_allele non_coded_allele a2 allele2 allele0 a0 "
    "allele_a omitted ax",
    "beta": "beta b effect effects effect_a1 es log_odds log_or log(or) effect_size effect_beta "
    "mtag_beta stdbeta "
    "alt_effsize frequentist_add_beta_1 all_inv_var_meta_beta",
    "or": "or odds_ratio or(a1) odds_rat hazard_ratio",
    "z": "z z_score gc_zscore ez mtag_z z_stat t_stat stat signed_sumstat",
    "se": "se standard_error stderr sebeta log(or)_se stderrlogor mtag_se se_gc se_dgc "
    "frequentist_add_se_1 all_inv_var_meta_sebeta",
    "p": "p p_value p_val gc_pvalue p_bolt_lmm p_bolt_lmm_inf p_linreg mtag_pval p_wald p_lrt p_score p_dgc "
    "frequentist_add_pvalue all_inv_var_meta_p pval_nominal",
    "log10p": "log10p lp neg_log_10_p_value neg_log10_p neglog10_pval mlogp mlog10p minus_log10_p log10(p) "
    "pvalue_mlog",
    "chisq": "chisq chi2",
    "n": "n obs_ct n_total total_n total_sample_size sample_size n_samples ss n_complete_samples n_analyzed "
    "n_total_sum n_informative nmiss weight n_eff effective_n n_effective",
    "cases": "n_cas n_case n_cases cases_n nca num_cases n_event nc",
    "controls": "n_con n_control n_controls controls_n nco n_ctrl num_controls",
    "frq": "eaf effect_allele_frequency effect_allele_freq frq freq frequency a1freq freq1 freq_a1 "
    "af1 af_allele2 "
    "frq_u f_u af af_alt alt_af alt_freq allele_frequency allele_freq freq_tested_allele freq_effect_allele "
    "effect_af a2freq pooled_alt_af "
    "frq_tested_allele frq_effect_allele effect_allele_frq allele_frq eff_af tested_af a2_af all_af "
    "eaf_hrc maf minor_af all_maf",
    "info": "info imputation_info si imputation_accuracy median_info info_score mach_r2",
    "nstudy": "n_study n_studies number_of_studies",
    "test": "test",
}
ROLES = tuple(SPELLINGS)
ADDITIVE = re.compile(r"ADD(-WGR.*|-CONDTL)?", re.IGNORECASE)
"""In the column `test`, a variant's own effect and not a covariate's or another model's."""
_REFERENCE = "ref ref_allele reference_allele reference alt alt_allele a1 allele1"
# SAIGE tests its second allele, and its Tstat is a score, not a Z.
_SAIGE = {"a1": "allele2", "a2": "allele1", "z": ""}
_MUNGED = {"snp", "a1", "a2", "z", "n", "chr", "bp", "frq", "chisq", ""}


def _bare(name: str) -> str:
    return header_key(name).replace("_", "")


def spellings_of(role: str) -> list[str]:
    """For `TextTable.find`: each spelling with and without its underscores."""
    return [form for name in SPELLINGS[role].split() for form in (name, _bare(name))]


class GwasColumns:
    """Column numbers by role. `named` gives a role's column by name; an empty name switches the role off."""

    def __init__(self, table: TextTable, named: Mapping[str, str]) -> None:
        self._table = table
        self._keys = [_bare(name) for name in table.header]
        for role in set(named) - set(ROLES):
            raise UsageError(f"there is no column role {role!r}; choose from {listing(ROLES, 20)}")
        chosen = {role: table.column(name) for role, name in named.items() if name}
        found = {role: self._first(names) for role, names in SPELLINGS.items() if role not in named}
        if self._first("af_allele2 ac_allele2") is not None:
            found |= {role: self._first(names) for role, names in _SAIGE.items() if role in found}
        self.study_size = self._daner_size(found)
        """Cases plus controls, where the header tells."""
        self.at = {
            role: at for role, at in found.items() if at is not None and at not in chosen.values()
        } | chosen
        self.munged = not named and {"snp", "z", "n"} <= set(self._keys) <= _MUNGED

        # PLINK 2 tests either of REF and ALT, so the other allele is whichever differs.
        spare = [self._first(name) for name in _REFERENCE.split()] if "a2" not in named else []
        others = [self.at["a2"]] if "a2" in self.at else [at for at in spare if at is not None]
        self.other_alleles = [at for at in dict.fromkeys(others) if at != self.at.get("a1")]
        if not self.other_alleles or "a1" not in self.at:
            self.other_alleles = []
            self.at = {role: at for role, at in self.at.items() if role not in ("a1", "a2")}
        for pair in ({"chr", "bp"}, {"cases", "controls"}):
            if not self.has(*pair):
                self.at = {role: at for role, at in self.at.items() if role not in pair}

    def _first(self, spellings: str) -> int | None:
        for name in spellings.split():
            if _bare(name) in self._keys:
                exact = self._table.find(name)
                return self._keys.index(_bare(name)) if exact is None else exact
        return None

    def _daner_size(self, found: dict[str, int | None]) -> float | None:
        """The Psychiatric Genomics Consortium's files have the columns FRQ_A_<cases> and FRQ_U_<controls>."""
        counts = {
            hit[1]: (at, int(hit[2]))
            for at, key in enumerate(self._keys)
            if (hit := re.fullmatch(r"frq([au])(\d+)", key))
        }
        if "u" in counts and "frq" in found:
            found["frq"] = counts["u"][0]
        return counts["a"][1] + counts["u"][1] if len(counts) == 2 else None

    def has(self, *roles: str) -> bool:
        return all(role in self.at for role in roles)

    def require(self, present: bool, what: str, remedy: str) -> None:
        if not present:
            raise DataError(
                f"{self._table.name} has no {what} among {listing(self._table.header, 16)}; {remedy}"
            )

    def describe(self) -> str:
        names = {role: self._table.header[at] for role, at in self.at.items()}
        if self.other_alleles:
            names["a2"] = "/".join(self._table.header[at] for at in self.other_alleles)
        return ", ".join(f"{role}={names[role]}" for role in ROLES if role in names)
