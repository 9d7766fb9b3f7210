package reports

import (
	"cmp"
	"slices"
)

// A layout arranges results with a row for each scenario and a column for each way
// in which they were run. The order does not depend on when results finished.
type layout struct {
	Columns []column
	Rows    []row
}

type columnKey struct {
	Subject, Version, Strategy, Backend string
}

type column struct {
	columnKey
	// ShowBackend says that the backend is needed to tell columns apart.
	ShowBackend bool
	Summary     Summary
}

type row struct {
	// First is the first of the row's results, for what they have in common.
	First Result
	// Cells has, for each column, a position in the results or noResult.
	Cells []int
}

const noResult = -1

func columnOf(result Result) columnKey {
	return columnKey{Subject: result.Subject, Version: result.SubjectVersion, Strategy: result.Strategy, Backend: result.Backend}
}

func layOut(results []Result) layout {
	l := layout{Columns: columnsOf(results)}
	positions := map[columnKey]int{}
	for i, column := range l.Columns {
		positions[column.columnKey] = i
	}
	rowsOf := map[string][]int{}
	for i, result := range results {
		at := positions[columnOf(result)]
		// Should two scenarios share a name, the second gets a row of its own.
		free := slices.IndexFunc(rowsOf[result.Scenario], func(r int) bool { return l.Rows[r].Cells[at] == noResult })
		if free < 0 {
			free = len(rowsOf[result.Scenario])
			rowsOf[result.Scenario] = append(rowsOf[result.Scenario], len(l.Rows))
			l.Rows = append(l.Rows, row{First: result, Cells: slices.Repeat([]int{noResult}, len(l.Columns))})
		}
		l.Rows[rowsOf[result.Scenario][free]].Cells[at] = i
	}
	slices.SortStableFunc(l.Rows, func(a, b row) int { return cmp.Compare(a.First.Scenario, b.First.Scenario) })
	return l
}

func columnsOf(results []Result) []column {
	grouped := map[columnKey][]Result{}
	var subjects []string
	severalBackends := false
	for _, result := range results {
		grouped[columnOf(result)] = append(grouped[columnOf(result)], result)
		if !slices.Contains(subjects, result.Subject) {
			subjects = append(subjects, result.Subject)
		}
		severalBackends = severalBackends || result.Backend != results[0].Backend
	}
	var columns []column
	for key, members := range grouped {
		columns = append(columns, column{columnKey: key, ShowBackend: severalBackends, Summary: NewRun(members).Summary})
	}
	slices.SortFunc(columns, func(a, b column) int {
		return cmp.Or(cmp.Compare(slices.Index(subjects, a.Subject), slices.Index(subjects, b.Subject)),
			cmp.Compare(a.Version, b.Version), cmp.Compare(a.Strategy, b.Strategy), cmp.Compare(a.Backend, b.Backend))
	})
	return columns
}

func (l layout) hasSeveralSubjects() bool {
	return slices.ContainsFunc(l.Columns, func(c column) bool { return c.Subject != l.Columns[0].Subject })
}

// Setting is what tells a column from the others of its subject.
func (c column) Setting() string {
	if c.ShowBackend {
		return joinPresent(", ", c.Strategy, c.Backend)
	}
	return c.Strategy
}

func (c column) label() string {
	return joinPresent(", ", joinPresent(" ", c.Subject, c.Version), c.Setting())
}
