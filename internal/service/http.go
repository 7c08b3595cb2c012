package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"example.com/treeline/config"
)

// finishRequestsWithin is how long a member that stops waits for the requests under way.
const finishRequestsWithin = 500 * time.Millisecond

// site is a listener and what it serves.
type site struct {
	listener net.Listener
	serves   string
	handler  func() http.Handler
}

func (s *Service) listen() (err error) {
	listener := s.options.Listener
	if listener == nil {
		listener, err = net.Listen("tcp", s.cfg.HTTPAddr)
		if err != nil {
			return fmt.Errorf("%sHTTP_ADDR: %w", config.Prefix, err)
		}
	}
	s.sites = []site{{listener, "the page, probes, metrics and queries", s.pageMux}}
	for _, further := range []struct {
		setting, address string
		site
	}{
		{"METRICS_ADDR", s.cfg.MetricsAddr, site{serves: "probes and metrics", handler: func() http.Handler { return s.probeMux() }}},
		{"API_ADDR", s.cfg.APIAddr, site{serves: "queries", handler: s.api.Keyed}},
	} {
		if further.address == "" {
			continue
		}
		if further.listener, err = net.Listen("tcp", further.address); err != nil {
			for _, opened := range s.sites {
				_ = opened.listener.Close()
			}
			return fmt.Errorf("%s%s: %w", config.Prefix, further.setting, err)
		}
		s.sites = append(s.sites, further.site)
	}
	return nil
}

// serveHTTP returns the function that stops it.
func (s *Service) serveHTTP() (stop func()) {
	var servers []*http.Server
	for _, site := range s.sites {
		server := &http.Server{
			Handler: site.handler(), MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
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
		ctx, cancel := context.WithTimeout(context.Background(), finishRequestsWithin)
		defer cancel()
		for _, server := range servers {
			_ = server.Shutdown(ctx)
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

func (s *Service) pageMux() http.Handler {
	mux := s.probeMux()
	mux.Handle("/v1/", s.api.Open())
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
