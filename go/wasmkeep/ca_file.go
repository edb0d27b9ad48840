package wasmkeep

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"regexp"
)

const maxCAFileBytes = 16 << 20

var (
	pemCertificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----`)
	notBase64      = regexp.MustCompile(`[^A-Za-z0-9+/=]+`)
)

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
		der, err := base64.StdEncoding.AppendDecode(nil, notBase64.ReplaceAll(block[1], nil))
		if err != nil || len(der) > 0 && !isWhole(der) {
			return nil, fmt.Errorf("the CA file %q holds a damaged certificate", path)
		}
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

// isWhole reports whether der is one sequence, as long as its header says.
func isWhole(der []byte) bool {
	rest, err := asn1.Unmarshal(der, &struct{}{})
	return err == nil && len(rest) == 0
}
