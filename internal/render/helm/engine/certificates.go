package engine

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
)

// A certificate is what the gen* functions return, in PEM. All are real, but
// generated keys are Ed25519 whatever was asked for: those follow from a seed,
// and cost microseconds where RSA costs a tenth of a second.
type certificate struct {
	Cert string
	Key  string
}

// A subject is what a certificate is issued for.
type subject struct {
	name     string
	ips, dns []any
	days     int
	isCA     bool
}

func (d *seededRandom) genPrivateKey(algorithm string) (string, error) {
	switch algorithm {
	case "", "rsa", "dsa", "ecdsa", "ed25519":
		return d.newKey(), nil
	}
	return "Unknown type " + algorithm, nil
}

func (d *seededRandom) newKey() string {
	// Fails only for other key types.
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(d.bytes("key", ed25519.SeedSize)))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (d *seededRandom) genCA(name string, days int) (certificate, error) {
	return d.genCAWithKey(name, days, d.newKey())
}

func (d *seededRandom) genCAWithKey(name string, days int, key string) (certificate, error) {
	return d.issue(subject{name: name, days: days, isCA: true}, key, nil)
}

func (d *seededRandom) genSelfSignedCert(name string, ips, dns []any, days int) (certificate, error) {
	return d.genSelfSignedCertWithKey(name, ips, dns, days, d.newKey())
}

func (d *seededRandom) genSelfSignedCertWithKey(name string, ips, dns []any, days int, key string) (certificate, error) {
	return d.issue(subject{name: name, ips: ips, dns: dns, days: days}, key, nil)
}

func (d *seededRandom) genSignedCert(name string, ips, dns []any, days int, ca certificate) (certificate, error) {
	return d.genSignedCertWithKey(name, ips, dns, days, ca, d.newKey())
}

func (d *seededRandom) genSignedCertWithKey(
	name string, ips, dns []any, days int, ca certificate, key string,
) (certificate, error) {
	return d.issue(subject{name: name, ips: ips, dns: dns, days: days}, key, &ca)
}

// issue signs a certificate with the authority, or with its own key if that is nil.
func (d *seededRandom) issue(s subject, keyPEM string, authority *certificate) (certificate, error) {
	key, err := parseKey(keyPEM)
	if err != nil {
		return certificate{}, err
	}
	draft, err := d.draft(s)
	if err != nil {
		return certificate{}, err
	}
	issuer, signer := draft, key
	if authority != nil {
		issuer, signer, err = authority.parse()
		if err != nil {
			return certificate{}, err
		}
	}
	der, err := x509.CreateCertificate(d.source("signature"), draft, issuer, key.Public(), repeatableSigner{signer})
	if err != nil {
		return certificate{}, fmt.Errorf("error creating certificate: %w", err)
	}
	return certificate{Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), Key: keyPEM}, nil
}

func (d *seededRandom) draft(s subject) (*x509.Certificate, error) {
	c := &x509.Certificate{
		SerialNumber:          new(big.Int).SetBytes(d.bytes("serial", 16)),
		Subject:               pkix.Name{CommonName: s.name},
		NotBefore:             d.now(),
		NotAfter:              d.now().AddDate(0, 0, s.days),
		KeyUsage:              x509.KeyUsageKeyEncipherment | x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  s.isCA,
	}
	if s.isCA {
		c.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, v := range s.ips {
		text, _ := v.(string)
		ip := net.ParseIP(text)
		if ip == nil {
			return nil, fmt.Errorf("error parsing ip: %v", v)
		}
		c.IPAddresses = append(c.IPAddresses, ip)
	}
	for _, v := range s.dns {
		name, ok := v.(string)
		if !ok {
			return nil, fmt.Errorf("error processing alternate dns name: %v is not a string", v)
		}
		c.DNSNames = append(c.DNSNames, name)
	}
	return c, nil
}

// repeatableSigner signs without randomness, which for ECDSA means RFC 6979.
type repeatableSigner struct{ crypto.Signer }

func (s repeatableSigner) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	return s.Signer.Sign(nil, digest, opts)
}

func buildCustomCert(certBase64, keyBase64 string) (certificate, error) {
	cert, err := base64.StdEncoding.DecodeString(certBase64)
	if err != nil {
		return certificate{}, errors.New("unable to decode base64 certificate")
	}
	key, err := base64.StdEncoding.DecodeString(keyBase64)
	if err != nil {
		return certificate{}, errors.New("unable to decode base64 private key")
	}
	c := certificate{Cert: string(cert), Key: string(key)}
	_, _, err = c.parse()
	return c, err
}

func (c certificate) parse() (*x509.Certificate, crypto.Signer, error) {
	block, _ := pem.Decode([]byte(c.Cert))
	if block == nil {
		return nil, nil, errors.New("unable to decode certificate")
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, nil, fmt.Errorf("error parsing certificate: %w", err)
	}
	key, err := parseKey(c.Key)
	return cert, key, err
}

func parseKey(text string) (crypto.Signer, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("error parsing private key: no PEM data in input")
	}
	var key any
	var err error
	switch block.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("error parsing private key: %w", err)
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("error parsing private key: it cannot sign")
	}
	return signer, nil
}
