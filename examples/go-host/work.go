package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WorkStore is where a fuller host keeps its users' work: a folder for each kind, with an entry for
// each item. A utility call must add nothing, so here it stays empty.
type WorkStore struct{ dir string }

func (w WorkStore) Count() (map[string]int, error) {
	counts := map[string]int{}
	for _, kind := range []string{"tasks", "sessions", "worktrees"} {
		entries, err := os.ReadDir(filepath.Join(w.dir, kind))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		counts[kind] = len(entries)
	}
	return counts, nil
}
