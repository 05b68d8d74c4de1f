PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share/ppfisher

# These keep their paths under DATADIR, so that links and `.read` commands still work there.
DOCUMENTS = $(wildcard README.md core/README.md sql/*.sql sql/*/*.* tests/studies/baselines/*.md \
  tests/bench/numpy_fit.py)

run_ldconfig = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" -eq 0 ]; then /sbin/ldconfig; fi

.PHONY: install uninstall deb

# `.load ppfisher` asks the loader for ppfisher.so, but ldconfig looks only at files named lib*.
# It then lists them under their soname.
install: $(EXTENSION)
	install -D -m 644 $(EXTENSION) "$(DESTDIR)$(LIBDIR)/libppfisher.so"
	ln -sf libppfisher.so "$(DESTDIR)$(LIBDIR)/ppfisher.so"
	@$(call copy_notices,"$(DESTDIR)$(DATADIR)/licenses",true)
	@for file in $(DOCUMENTS); do \
	  install -D -m 644 $$file "$(DESTDIR)$(DATADIR)/$$file" || exit; done
	@$(run_ldconfig)
	@echo 'The samples and the manual are in $(DATADIR)/sql'

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)/libppfisher.so" "$(DESTDIR)$(LIBDIR)/ppfisher.so"
	rm -rf "$(DESTDIR)$(DATADIR)"
	@$(run_ldconfig)

# dpkg-shlibdeps requires debian/control in its working directory.
DEB_DIRECTORY := $(BUILD)/deb
DEB_ROOT := $(DEB_DIRECTORY)/debian/ppfisher
DEB_LIBDIR = /usr/lib/$(shell dpkg-architecture -qDEB_HOST_MULTIARCH)

deb: $(EXTENSION)
	@$(call check_openblas_version,$<)
	rm -rf $(DEB_DIRECTORY)
	$(MAKE) install DESTDIR=$(DEB_ROOT) PREFIX=/usr LIBDIR=$(DEB_LIBDIR)
	strip --strip-unneeded $(DEB_ROOT)$(DEB_LIBDIR)/libppfisher.so
	install -d $(DEB_ROOT)/DEBIAN
	echo 'activate-noawait ldconfig' > $(DEB_ROOT)/DEBIAN/triggers
	touch $(DEB_DIRECTORY)/debian/control
	cd $(DEB_DIRECTORY) && dpkg-shlibdeps debian/ppfisher$(DEB_LIBDIR)/libppfisher.so
	sed -e 's/@VERSION@/$(VERSION)/' -e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
	  -e "s/@SIZE@/$$(du -sk $(DEB_ROOT) | cut -f 1)/" \
	  -e "s/@DEPENDS@/$$(sed -n 's/^shlibs:Depends=//p' $(DEB_DIRECTORY)/debian/substvars)/" \
	  ext/packaging/control.in > $(DEB_ROOT)/DEBIAN/control
	dpkg-deb --root-owner-group --build $(DEB_ROOT) $(BUILD)
