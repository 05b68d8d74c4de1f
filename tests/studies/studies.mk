# `make study-NAME` runs tests/studies/NAME.py, and `make study-quick-NAME` a subset of it. Each
# fails on a regression from its file in baselines/. `make record-study-NAME` and
# `make record-study-quick-NAME` replace that file.
STUDIES := size accuracy clusters compare hwang outliers power recovery roots sampling-error views

# Packages for studies studies-quick study-clusters study-quick-clusters study-outliers study-quick-outliers study-views study-quick-views: r-cran-mass r-cran-mclust r-cran-mlbench r-cran-cardata r-cran-ggplot2
# Packages for studies study-outliers: r-cran-robustbase
# Packages for studies studies-quick study-views study-quick-views: r-cran-ade4 r-cran-boot r-cran-kernlab r-cran-rpart r-cran-th.data

FULL_STUDY_GOALS := $(STUDIES:%=study-%)
QUICK_STUDY_GOALS := $(STUDIES:%=study-quick-%)
RECORD_STUDY_GOALS := $(addprefix record-,$(FULL_STUDY_GOALS) $(QUICK_STUDY_GOALS))

# Studies run in parallel, where the idle threads of NumPy and scikit-learn would busy-wait.
run_study = OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(PYTHON) -B tests/studies/$(subst -,_,$*).py \
  $(STUDY_FLAGS)

.PHONY: studies studies-quick $(FULL_STUDY_GOALS) $(QUICK_STUDY_GOALS) $(RECORD_STUDY_GOALS)
studies: $(FULL_STUDY_GOALS)
studies-quick: $(QUICK_STUDY_GOALS)

.PHONY: test-baseline
studies studies-quick: test-baseline
test-baseline:
	$(PYTHON) -B tests/studies/test_baseline.py

# SIZE_SECONDS limits the CPU time of each case of the size study.
$(FULL_STUDY_GOALS): study-%: $(EXTENSION)
	$(run_study) $(if $(filter size,$*),$(SIZE_SECONDS:%=--seconds %))

$(QUICK_STUDY_GOALS): study-quick-%: $(EXTENSION)
	$(run_study) --quick

$(RECORD_STUDY_GOALS): record-%:
	$(MAKE) $* STUDY_FLAGS=--record
