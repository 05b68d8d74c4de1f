# The extension inside other programs, and the ways to install it.
CLIENT_TESTS := test-python test-r test-node
.PHONY: $(CLIENT_TESTS) test-install test-static test-packages
test-clients: $(CLIENT_TESTS)
$(CLIENT_TESTS): $(EXTENSION)

test-python:
	$(PYTHON) -m unittest -v tests/clients/test_python.py tests/clients/test_dask.py

test-r:
	Rscript tests/clients/test_r.R
	Rscript tests/clients/test_peers.R
	@sed -n '/^```r$$/,/^```$$/{/^```/!p}' sql/manual/clients.md | Rscript - | grep -F 1.3432

test-node: $(TOOLS)/better-sqlite3.installed
	node tests/clients/test_node.js node:sqlite
	NODE_PATH=$(TOOLS)/better-sqlite3/node_modules node tests/clients/test_node.js better-sqlite3

$(TOOLS)/better-sqlite3.installed: | check-node
	$(call print_step,install better-sqlite3) npm install --prefix $(basename $@) --no-audit --no-fund \
	  --ignore-scripts better-sqlite3@13
	@touch $@

test-install: deb test-static
	$(PYTHON) -m unittest -v tests/clients/test_install.py

STATIC_HOST := $(BUILD)/tests/clients/static_host
$(STATIC_HOST): %: %.o $(STATIC_LIBRARY)
	$(call print_step,link $@) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lsqlite3 -lm -pthread

test-static: $(STATIC_HOST)
	@$< "$$(cat sql/data/samples.sql)" "SELECT round(eigenvalue, 4) FROM pp_eigen('cars')" | grep -Fx 1.3433

# Debian has no Datasette, and its sqlite-utils is older than plugins.
CONDA_hosts := datasette sqlite-utils sqlite
test-packages: wheel sdist npm $(TOOLS)/hosts.installed
	@WHEEL=$(BUILD)/ppfisher-$(VERSION)-py3-none-$(WHEEL_PLATFORM).whl SYSROOT=$(SYSROOT) \
	  SDIST=$(BUILD)/ppfisher-$(VERSION).tar.gz NPM_PACKAGE=$(BUILD)/ppfisher-$(VERSION).tgz HOSTS=$(TOOLS)/hosts \
	  $(PYTHON) -m unittest -v tests/clients/test_packages.py
