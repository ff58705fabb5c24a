package main

import (
	"fmt"
	"os"
)

func load(path string, unmarshal func([]byte, any) error, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// save replaces the file in one step, so that no reader sees half of it.
func save(path string, marshal func(any) ([]byte, error), value any) error {
	data, err := marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
