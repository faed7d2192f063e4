# A table lists the files that exist, so it is rebuilt when its folder changes.
$(VARIANTS:%=build/%/server/main.o): server/cli
$(VARIANTS:%=build/%/server/import/importers.o): server/import
