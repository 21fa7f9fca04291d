// Package browser holds the specs that open the HTML reports in Chromium. It is a module of its own, so
// that nobody who uses labspec downloads a browser's driver. To run them:
//
//	make browser
//
// They look for Chromium or Chrome on PATH, or take the program that LABSPEC_CHROMIUM names.
package browser
