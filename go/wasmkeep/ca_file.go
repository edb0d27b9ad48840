package wasmkeep

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"regexp"
)

const maxCAFileBytes = 16 << 20

var pemCertificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----`)

// readCAFile returns the certificates of a PEM file, however it was saved (H9).
// encoding/pem would miss one that is indented, or follows a byte-order mark.
func readCAFile(path string) (*x509.CertPool, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, maxCAFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	if len(saved) > maxCAFileBytes {
		return nil, fmt.Errorf("the CA file %q is larger than 16 MiB", path)
	}

	pool := x509.NewCertPool()
	// Without its NULs, UTF-16 is ASCII.
	for _, block := range pemCertificate.FindAllSubmatch(bytes.ReplaceAll(saved, []byte{0}, nil), -1) {
		der, _ := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(block[1]), nil))
		// Common bundles hold old certificates that Go refuses, so those are skipped.
		if certificate, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(certificate)
		}
	}
	if pool.Equal(x509.NewCertPool()) {
		return nil, fmt.Errorf("the CA file %q holds no PEM certificate", path)
	}
	return pool, nil
}
