package main

// findings open the page, by subject. Each was read in the tool's journal.
var findings = []finding{}
