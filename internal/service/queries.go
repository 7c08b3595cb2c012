package service

import (
	"net/http"
	"strconv"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/api"
	"example.com/treeline/pipeline"
)

func (s *Service) newAPI() *api.API {
	return api.New(api.Options{Config: s.cfg, Log: s.log, HasRead: s.monitor.hasRead, OnAnswer: s.monitor.answered})
}

// serveView hands the loop's newest view to the query API.
func (s *Service) serveView(view *pipeline.View, read, covered consumer.Offsets) {
	s.api.Serve(api.State{Engine: s.engine.Load(), View: view, Read: read, Covered: covered})
}

func (m *monitor) hasRead(offsets consumer.Offsets) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readTo.Reaches(offsets)
}

func (m *monitor) answered(operation string, status int, took time.Duration) {
	m.metrics.Queries.WithLabelValues(operation, strconv.Itoa(status)).Inc()
	m.metrics.QuerySeconds.WithLabelValues(operation).Observe(took.Seconds())
	m.update(func() {
		m.status.Queries++
		m.queryRate.add(time.Now(), 1)
		if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
			m.status.QueriesRefused++
		}
	})
}
