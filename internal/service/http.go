package service

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"example.com/treeline/config"
)

// site is a listener and what it serves.
type site struct {
	listener net.Listener
	serves   string
	mux      func() *http.ServeMux
}

func (s *Service) listen() (err error) {
	listener := s.options.Listener
	if listener == nil {
		listener, err = net.Listen("tcp", s.cfg.HTTPAddr)
		if err != nil {
			return fmt.Errorf("%sHTTP_ADDR: %w", config.Prefix, err)
		}
	}
	s.sites = []site{{listener, "the page, probes and metrics", s.pageMux}}
	if s.cfg.MetricsAddr != "" {
		second, err := net.Listen("tcp", s.cfg.MetricsAddr)
		if err != nil {
			return errors.Join(fmt.Errorf("%sMETRICS_ADDR: %w", config.Prefix, err), listener.Close())
		}
		s.sites = append(s.sites, site{second, "probes and metrics", s.probeMux})
	}
	return nil
}

// serveHTTP returns the function that stops it.
func (s *Service) serveHTTP() (stop func()) {
	var servers []*http.Server
	for _, site := range s.sites {
		server := &http.Server{
			Handler: site.mux(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		}
		servers = append(servers, server)
		s.log.Info("serving "+site.serves, "url", "http://"+site.listener.Addr().String())
		go func() {
			if err := server.Serve(site.listener); !errors.Is(err, http.ErrServerClosed) {
				s.log.Error("stopped serving "+site.serves, "error", err)
			}
		}()
	}
	return func() {
		for _, server := range servers {
			_ = server.Close()
		}
	}
}

func (s *Service) probeMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.monitor.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeText(w, http.StatusOK, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	return mux
}

func (s *Service) pageMux() *http.ServeMux {
	mux := s.probeMux()
	if s.options.Page != nil {
		mux.Handle("/", s.options.Page(s))
	} else {
		mux.HandleFunc("GET /{$}", s.serveReadiness)
	}
	if s.cfg.Pprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func (s *Service) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if status := s.Status(); status.Ready {
		writeText(w, http.StatusOK, "ready: "+string(status.State))
	} else {
		writeText(w, http.StatusServiceUnavailable, "not ready: "+status.Cause)
	}
}

func writeText(w http.ResponseWriter, code int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_, _ = fmt.Fprintln(w, line)
}
