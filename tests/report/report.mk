# Checks of all JavaScript, and of the report in a browser. The tools come from npm, and the browsers
# from PATH, or $CHROMIUM and $FIREFOX. test-report leaves its pages in $(BUILD)/report.
# Packages for test-report: chromium firefox-esr
# Packages for test-clients: chromium firefox-esr
# Packages for report-screenshot: chromium pngquant
REPORT_TOOLS := $(BUILD)/report/node_modules
CHECK_TYPES := $(REPORT_TOOLS)/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck
.PHONY: lint-report test-report report-screenshot
lint: lint-report
test-clients: test-report
lint-report test-report report-screenshot: export NODE_PATH := $(abspath $(REPORT_TOOLS))

lint-report: $(REPORT_TOOLS)/installed
	$(REPORT_TOOLS)/.bin/eslint --max-warnings 0 --config tests/report/eslint.config.js \
	  ext/report tests/report ext/packaging/npm tests/clients
	$(CHECK_TYPES) --typeRoots ext/report --target es2023 --lib es2023,dom,dom.iterable \
	  ext/report/script/*.js
	$(CHECK_TYPES) --typeRoots $(REPORT_TOOLS)/@types --types node --module nodenext \
	  ext/packaging/npm/index.js

test-report: $(EXTENSION) $(REPORT_TOOLS)/installed
	REPORT_DIRECTORY=$(BUILD)/report node --test tests/report/test_page.js

# The screenshot in the README.
report-screenshot: $(EXTENSION) $(REPORT_TOOLS)/installed
	node tests/report/screenshot.js $(BUILD)/report/top.png
	pngquant --force --nofs --strip --output sql/manual/report.png $(BUILD)/report/top.png

$(REPORT_TOOLS)/installed: tests/report/report.mk | check-node $(AFTER_SETUP)
	npm install --prefix $(BUILD)/report --no-audit --no-fund --ignore-scripts \
	  eslint@10 @eslint/js@10 globals@17 typescript@7 @types/node@26 puppeteer-core@26
	@touch $@
