package main

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
)

const (
	maxPackageBytes = 200 << 20
	checksumsFile   = "checksums.txt"
	platform        = runtime.GOOS + "-" + runtime.GOARCH
)

var pluginIDPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Manifest is a package's manifest.yaml. Each Other keeps the fields that this host does not know.
type Manifest struct {
	ID      string `yaml:"id"`
	Version string `yaml:"version"`
	Runtime struct {
		Executables map[string]string `yaml:"executables"`
		Other       map[string]any    `yaml:",inline"`
	} `yaml:"runtime"`
	Capabilities struct {
		AgentInvoke bool           `yaml:"agent_invoke"`
		Other       map[string]any `yaml:",inline"`
	} `yaml:"capabilities"`
	Webhooks []Webhook      `yaml:"webhooks"`
	Other    map[string]any `yaml:",inline"`
}

type Webhook struct {
	Key   string         `yaml:"key"`
	Other map[string]any `yaml:",inline"`
}

// unpack extracts a Kandev package into the empty dir, checks it, and returns its manifest.
func unpack(archive, dir string) (manifest Manifest, err error) {
	sums, err := extract(archive, dir)
	if err != nil {
		return manifest, err
	}
	if err := verifyChecksums(dir, sums); err != nil {
		return manifest, err
	}
	if err := load(filepath.Join(dir, "manifest.yaml"), yaml.Unmarshal, &manifest); err != nil {
		return manifest, err
	}
	if !pluginIDPattern.MatchString(manifest.ID) {
		return manifest, fmt.Errorf("%q is not a plugin ID", manifest.ID)
	}
	executable := filepath.Clean(manifest.Runtime.Executables[platform])
	if sums[executable] == "" {
		return manifest, fmt.Errorf("no executable for %s", platform)
	}
	return manifest, os.Chmod(filepath.Join(dir, executable), 0o700)
}

// extract returns the SHA-256 of each file by its name.
func extract(archive, dir string) (map[string]string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	sums := map[string]string{}
	for entries := tar.NewReader(io.LimitReader(unzipped, maxPackageBytes)); ; {
		header, err := entries.Next()
		switch {
		case err == io.EOF:
			return sums, nil
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeDir:
			continue
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name):
			return nil, fmt.Errorf("%q is not a plain file inside the package", header.Name)
		}
		name, hash := filepath.Clean(header.Name), sha256.New()
		if err := extractFile(filepath.Join(dir, name), header, io.TeeReader(entries, hash)); err != nil {
			return nil, err
		}
		sums[name] = fmt.Sprintf("%x", hash.Sum(nil))
	}
}

func extractFile(path string, header *tar.Header, content io.Reader) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// An agent forked now would briefly hold the file open, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, data, 0o600|os.FileMode(header.Mode&0o100))
}

func verifyChecksums(dir string, actual map[string]string) error {
	text, err := os.ReadFile(filepath.Join(dir, checksumsFile))
	if err != nil {
		return err
	}
	listed := map[string]string{checksumsFile: actual[checksumsFile]}
	for line := range strings.Lines(string(text)) {
		if sum, name, ok := strings.Cut(strings.TrimSpace(line), "  "); ok {
			listed[filepath.Clean(name)] = sum
		}
	}
	if !maps.Equal(listed, actual) {
		return fmt.Errorf("the files do not match %s", checksumsFile)
	}
	return nil
}
